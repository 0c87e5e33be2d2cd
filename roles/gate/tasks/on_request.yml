---
- name: Run the site's own checks
  ansible.builtin.import_tasks: checks.yml

- name: Test the fabric
  ansible.builtin.include_tasks: ping.yml
  when: __gate_pings
