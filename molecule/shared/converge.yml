---
- name: Converge
  ansible.builtin.import_playbook: npufleet.ascend.converge
