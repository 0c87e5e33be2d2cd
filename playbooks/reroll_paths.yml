---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: reroll_paths

- name: Draw new RoCE source ports
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('reroll_paths' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Check the variables before any change  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: converge.check_variables, roles: [probe, transport]}
          run_once: true

        - name: Advance the epoch
          ansible.builtin.import_role: {name: npufleet.ascend.transport, rolespec_validate: false}
          vars:
            __transport_advance: true

        - name: Say what has changed  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: changes.summary, subject: the fleet}
          run_once: true
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: reroll_paths}
