---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe

- name: Apply
  ansible.builtin.import_tasks: apply.yml

- name: Check and write the jobs' tables
  ansible.builtin.import_tasks: jobs.yml
