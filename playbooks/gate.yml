---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: gate

- name: Gate the fleet
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  # Snapshots are judged for the whole play in the turn of its first host.
  serial: "{{ 1 if gate_snapshots | default('', true) | string | trim(' ,') else 0 }}"
  gather_facts: false
  vars:
    __npufleet_playbook: gate
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('gate' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Gate
          ansible.builtin.import_role:
            name: npufleet.ascend.gate
            # The probe checks the same spec, and its refusal reaches the report.
            rolespec_validate: false

        - name: Leave it at this batch
          ansible.builtin.meta: end_play
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: gate}
