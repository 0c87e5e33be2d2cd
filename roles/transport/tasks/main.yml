---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe

- name: Apply
  ansible.builtin.import_tasks: apply.yml
