---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: burn_in

- name: Load idle hosts, and name the slow part
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  vars:
    __npufleet_playbook: burn_in
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('burn_in' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Burn in
          ansible.builtin.import_role:
            name: npufleet.ascend.burn_in
            # Its first tasks check the same spec, and take values as surveys give them.
            rolespec_validate: false
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: burn_in}
