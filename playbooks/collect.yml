---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_reports: false

- name: Collect a snapshot
  hosts: "{{ npufleet_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Collect
      ansible.builtin.import_role:
        name: npufleet.ascend.gate
        tasks_from: collect.yml
