---
- name: Probe afresh
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Run the site's own checks
  ansible.builtin.include_tasks: site_checks.yml
  when:
    - gate_tasks | default('') | length > 0 or gate_checks is defined
    - "'failure' not in probe_node"
