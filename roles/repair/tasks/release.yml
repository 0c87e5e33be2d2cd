---
- name: Release
  ansible.builtin.import_tasks: main.yml
  vars:
    __repair_mode: release
