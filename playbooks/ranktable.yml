---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: ranktable
    __npufleet_reports: false

- name: Write the jobs' ranktables
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  vars:
    probe_health: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('ranktable' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Check the variables before any probe  # noqa: run-once[task]
          npufleet.ascend._preflight:
            roles: [probe, ranktable]
            own: [ranktable_jobs, ranktable_verify]
          register: __ranktable_run
          run_once: true

        - name: Stop if there is no table to write or check  # noqa: run-once[task]
          ansible.builtin.fail:
            msg: >-
              No host has ranktable_jobs or ranktable_verify. For one table of all hosts, add
              -e '{"ranktable_jobs": [{"dest": "hccl.json"}]}'
          when: __ranktable_run.distinct.values() | flatten | length == 0
          run_once: true

        # A host that is down holds up only the tables that have it.
        - name: Probe
          ansible.builtin.import_role:
            name: npufleet.ascend.probe
            tasks_from: attempt.yml

        - name: Write the tables, and sum up even if one fails
          block:
            - name: Check and write the tables
              ansible.builtin.import_role:
                name: npufleet.ascend.ranktable
                tasks_from: jobs.yml

            - name: Fail if a table was left as it is  # noqa: run-once[task]
              ansible.builtin.fail:
                msg: Not every table was written. The lines above say why
              when: __ranktable_listed.notes | length > 0
              run_once: true
          always:
            - name: Say what has changed  # noqa: run-once[task]
              npufleet.ascend._changes:
                subject: the ranktables
                elsewhere: {__ranktable_written: the controller}
              run_once: true
