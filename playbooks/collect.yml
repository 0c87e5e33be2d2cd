---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: collect

- name: Collect a snapshot
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('collect' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Collect
          ansible.builtin.import_role: {name: npufleet.ascend.gate, tasks_from: collect.yml}
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: collect}
