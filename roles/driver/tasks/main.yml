---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe

- name: Stage
  ansible.builtin.import_tasks: stage.yml

- name: Apply
  ansible.builtin.import_tasks: apply.yml
