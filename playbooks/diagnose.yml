---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: diagnose

- name: Diagnose a job
  # Collected logs need no inventory, and are read for the whole play in the turn of its first host.
  hosts: "{{ npufleet_hosts | default('all' if groups['all'] else 'localhost', true) }}"
  serial: "{{ 1 if diagnose_dir | default('', true) | string | trim else 0 }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('diagnose' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Diagnose
          ansible.builtin.import_role: {name: npufleet.ascend.diagnose, rolespec_validate: false}

        - name: Leave it at this batch
          ansible.builtin.meta: end_play
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: diagnose}
