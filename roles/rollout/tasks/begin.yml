---
- name: Plan
  ansible.builtin.import_tasks: plan.yml
  vars:
    __rollout_begins: "{{ not ansible_check_mode }}"
