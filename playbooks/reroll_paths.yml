---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_reports: false

- name: Draw new RoCE source ports
  hosts: "{{ npufleet_hosts | default('all') }}"
  gather_facts: false
  tasks:
    - name: Advance the epoch
      ansible.builtin.import_role:
        name: npufleet.ascend.transport
        tasks_from: reroll.yml
