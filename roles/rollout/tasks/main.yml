---
- name: Plan
  ansible.builtin.import_tasks: plan.yml
  vars:
    __rollout_begins: true

- name: Roll
  ansible.builtin.import_tasks: other_waves.yml

- name: End
  ansible.builtin.import_tasks: end.yml
