---
- name: Change the host
  # An unreachable host would skip the rescue. It fails at its next step instead.
  ignore_unreachable: true
  block:
    - name: Gate the host, keep its files and stage the packages
      npufleet.ascend._host: {step: turn.stage}

    - name: Take the wave out of service  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: wave.take_out}
      delegate_to: "{{ __rollout_scheduler_host }}"
      register: __rollout_step
      run_once: true

    - name: Run each host's own drain
      ansible.builtin.import_tasks: task_files.yml

    - name: Find the hosts that are drained  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: wave.prepare}
      register: __rollout_step
      run_once: true

    - name: Run the site's tasks before the change
      ansible.builtin.import_tasks: task_files.yml

    - name: Wait until the NPUs are idle, install, reboot and converge
      npufleet.ascend._host: {step: turn.change}
      register: __rollout_turn

    - name: Run the site's own checks
      ansible.builtin.include_role: {name: npufleet.ascend.gate, tasks_from: checks.yml}
      when: __rollout_turn.has_checks

    - name: Gate the wave  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: wave.gate_change}
      register: __rollout_step
      run_once: true

    - name: Run the site's tasks after the change
      ansible.builtin.import_tasks: task_files.yml

    - name: End the way back, as jobs will return
      npufleet.ascend._host: {step: turn.release}
  rescue:
    - name: Note the failure, and roll back
      npufleet.ascend._host: {step: turn.fail, reason: "{{ ansible_failed_result.msg | default('') | string }}"}

# After the block, so that a host that has failed is rolled back before the soak, and one whose drain has timed out returns.
- name: Put the host back
  ansible.builtin.import_tasks: soak.yml
