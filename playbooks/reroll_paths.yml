---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: reroll_paths
    __npufleet_reports: false

- name: Draw new RoCE source ports
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('reroll_paths' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Check the variables before any change  # noqa: run-once[task]
          npufleet.ascend._preflight:
            roles: [probe, transport]
          run_once: true

        - name: Advance the epoch
          ansible.builtin.import_role:
            name: npufleet.ascend.transport
            tasks_from: reroll.yml

        - name: Say what has changed  # noqa: run-once[task]
          npufleet.ascend._changes:
            subject: the fleet
            on_hosts: [__transport_applied]
          run_once: true
