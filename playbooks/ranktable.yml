---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: ranktable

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
          npufleet.ascend._fleet: {step: ranktable.check}
          run_once: true

        # A host that is down holds up only the tables that have it.
        - name: Probe
          ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}

        - name: Write the tables, and sum up even if one fails
          block:
            - name: Write the jobs' ranktables  # noqa: run-once[task]
              npufleet.ascend._fleet: {step: ranktable.write_jobs, needs_all: true}
              run_once: true
          always:
            - name: Say what has changed  # noqa: run-once[task]
              npufleet.ascend._fleet: {step: changes.summary, subject: the ranktables}
              run_once: true
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: ranktable}
