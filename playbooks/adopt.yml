---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: adopt

- name: Adopt the fleet
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  # Snapshots are read for the whole play in the turn of its first host.
  serial: "{{ 1 if gate_snapshots | default('', true) | string | trim(' ,') else 0 }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('adopt' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Check the variables before any probe  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: export.check}
          register: __export
          run_once: true

        - name: Probe
          ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}
          when: not __export.is_offline
          # In this mode the probe leaves out the TLS query that writes to hccn.conf, whatever probe_query_tls says.
          check_mode: true

        - name: Write the inventory source  # noqa: run-once[task]
          npufleet.ascend._fleet: {step: adopt.write}
          register: __export
          run_once: true

        - name: Show the result  # noqa: run-once[task]
          ansible.builtin.debug:
            msg: "{{ __export.summary }}"
          run_once: true

        - name: Leave it at this batch
          ansible.builtin.meta: end_play
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: adopt}
