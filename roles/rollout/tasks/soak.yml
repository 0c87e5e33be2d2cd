---
- name: Put the host back
  ignore_unreachable: true
  block:
    - name: Label the Nodes  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: wave.label}
      delegate_to: "{{ __rollout_scheduler_host }}"
      register: __rollout_step
      run_once: true

    - name: Write the files for Node Feature Discovery
      npufleet.ascend._host: {step: turn.label}

    - name: Run each host's own release
      ansible.builtin.import_tasks: task_files.yml

    - name: Release the wave  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: wave.release}
      delegate_to: "{{ __rollout_scheduler_host }}"
      run_once: true

    - name: Let the host run jobs
      npufleet.ascend._host: {step: turn.soak}
      register: __rollout_turn

    - name: Run the site's own checks
      ansible.builtin.include_role: {name: npufleet.ascend.gate, tasks_from: checks.yml}
      when: __rollout_turn.has_checks

    - name: Gate the wave after its soak  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: wave.gate_soak}
      run_once: true

    - name: End the turn
      npufleet.ascend._host: {step: turn.finish}
  rescue:
    - name: Note the failure
      npufleet.ascend._host: {step: turn.fail, reason: "{{ ansible_failed_result.msg | default('') | string }}"}
