---
- name: Require hosts
  ansible.builtin.import_playbook: _require_hosts.yml
  vars:
    __npufleet_playbook: rollout

- name: Plan the roll
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('rollout' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Plan
          ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: plan.yml}
          vars:
            __rollout_begins: true

        # A play's hosts and batches can read no other host's variables.
        - name: Hand the waves to the next play  # noqa: run-once[task]
          ansible.builtin.set_fact:
            __npufleet_waves: "{{ [] if ansible_check_mode else rollout_plan_result.waves | map(attribute='hosts') | list }}"
          delegate_to: localhost
          delegate_facts: true
          run_once: true
      rescue:
        - name: Report the failure
          ansible.builtin.import_tasks: tasks/rescue.yml

- name: Stop if the run has failed
  ansible.builtin.import_playbook: _stop.yml
  vars: {__npufleet_playbook: rollout}

# A batch for each wave spares the other hosts a skipped task for each of its steps.
- name: Roll a wave
  hosts: "{{ hostvars.localhost.__npufleet_waves | default([]) | flatten or '!all' }}"
  serial: "{{ hostvars.localhost.__npufleet_waves | default([]) | map('length') | list or [1] }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('rollout' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Roll
          ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: planned_wave.yml}

        - name: Leave the later waves alone
          ansible.builtin.meta: end_play
          when: __rollout_settled.stopped

- name: Roll the busy hosts, and end the roll
  hosts: "{{ npufleet_hosts | default('all', true) }}"
  gather_facts: false
  tasks:
    - name: Run whole or not at all, whatever the tags
      tags: ["{{ ('rollout' | npufleet.ascend._tagging).tag }}"]
      block:
        - name: Roll the hosts that were busy
          ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: other_waves.yml}

        # The waves rescue their own failures.
        - name: End, or say why not
          block:
            - name: End
              ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: end.yml}
              vars:
                __npufleet_playbook: rollout
          rescue:
            - name: Report the failure
              ansible.builtin.import_tasks: tasks/rescue.yml

- name: End the run
  ansible.builtin.import_playbook: _end.yml
  vars: {__npufleet_playbook: rollout}
