---
- name: Repair
  ansible.builtin.import_tasks: run.yml
  vars:
    __repair_mode: repair
