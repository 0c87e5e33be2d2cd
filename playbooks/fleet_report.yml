---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: fleet_report

- name: Report on the fleet
  # The history needs no inventory, and is read for the whole play in the turn of its first host.
  hosts: "{{ npufleet_hosts | default('all' if groups['all'] else 'localhost', true) }}"
  serial: 1
  gather_facts: false
  vars:
    __npufleet_playbook: fleet_report
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('fleet_report' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Report
          ansible.builtin.import_role: {name: npufleet.ascend.fleet_report, rolespec_validate: false}

        - name: Leave it at this batch
          ansible.builtin.meta: end_play
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: fleet_report}
