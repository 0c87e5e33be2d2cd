---
- name: Apply the next epoch
  ansible.builtin.import_tasks: main.yml
  vars:
    __transport_advance: true
