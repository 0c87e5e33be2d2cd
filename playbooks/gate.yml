---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml

- name: Gate the fleet
  hosts: "{{ npufleet_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Gate
      ansible.builtin.import_role:
        name: npufleet.ascend.gate
        # The probe checks the same spec, and its refusal reaches the report.
        rolespec_validate: false
