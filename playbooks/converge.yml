---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: converge

- name: Converge the fleet
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  vars:
    __converge_tagged: "{{ ('converge' | npufleet.ascend._tagging).roles }}"
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('converge' | npufleet.ascend._tagging).tag }}"]
      block:
        # By their paths, since Ansible spends time on each host at the end of a role.
        - name: Check the gate's variables before any change
          ansible.builtin.import_tasks: ../roles/gate/tasks/preflight.yml
          vars:
            gate_snapshots: []
            __gate_needs_hosts: true

        - name: Converge
          ansible.builtin.import_role:
            name: npufleet.ascend.converge
            # A check of every host's variables is a task for each, and the role checks its only one itself.
            rolespec_validate: false

        - name: Judge the result
          ansible.builtin.import_tasks: ../roles/gate/tasks/judge.yml
          when: not ansible_check_mode

        - name: Notify
          ansible.builtin.import_tasks: ../roles/gate/tasks/notify.yml
          when: not ansible_check_mode

        # Before the verdict ends the run, so that a host outside a job does not hold up its table.
        - name: Write the jobs' ranktables, and sum up even if that fails
          block:
            - name: Write the jobs' ranktables  # noqa: run-once[task]
              npufleet.ascend._fleet: {step: ranktable.write_jobs, after_gate: "{{ not ansible_check_mode }}"}
              run_once: true
              when: "'ranktable' in __converge_plan.roles"
          always:
            - name: Say what has changed  # noqa: run-once[task]
              npufleet.ascend._fleet: {step: changes.summary, subject: the fleet}
              run_once: true
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: converge}
