---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Gate the fleet
  hosts: "{{ npufleet_hosts | default('all') }}"
  gather_facts: false
  roles:
    - npufleet.ascend.gate
