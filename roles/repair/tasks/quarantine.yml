---
- name: Quarantine
  ansible.builtin.import_tasks: run.yml
  vars:
    __repair_mode: quarantine
