---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Discover
  ansible.builtin.import_tasks: discover.yml

- name: Install
  ansible.builtin.import_tasks: install.yml
