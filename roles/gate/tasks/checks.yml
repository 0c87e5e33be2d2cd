---
- name: Run the site's own checks
  ansible.builtin.include_tasks: site_checks.yml
  when: __gate_has_checks and 'facts' in probe_node
