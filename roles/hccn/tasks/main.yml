---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe

- name: Check the whole plan
  ansible.builtin.import_tasks: plan.yml
  vars:
    __hccn_is_alone: true

- name: Apply
  ansible.builtin.import_tasks: apply.yml
