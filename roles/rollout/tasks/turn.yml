---
# Every host runs every task. Its journal decides whether a step is its own, and a step of the wave takes only the
# hosts that are at it. Such a step never fails its task: a host that it has failed stops at its own next step.
# A step that only waits and writes the journal reports no change, which keeps a long roll's output short.
- name: Change the host
  # An unreachable host would skip the rescue. It fails at its next step instead.
  ignore_unreachable: true
  block:
    - name: Probe
      ansible.builtin.import_role:
        name: npufleet.ascend.probe
        tasks_from: attempt.yml

    - name: Gate the host, keep its files and stage the packages
      npufleet.ascend._roll_turn:
        step: stage

    - name: Take the wave out of service  # noqa: run-once[task]
      npufleet.ascend.roll_wave:
        step: take_out
        at: drain
      delegate_to: "{{ __rollout_scheduler_host }}"
      register: __rollout_step
      run_once: true

    - name: Run each host's own drain
      ansible.builtin.include_tasks:
        file: "{{ __rollout_wave.drain_tasks }}"
        apply:
          ignore_unreachable: false
          timeout: "{{ __rollout_settings.rollout_drain_timeout }}"
      when: __rollout_wave.drain_tasks is truthy and inventory_hostname in __rollout_step.passed

    - name: Run the site's tasks before the change
      ansible.builtin.include_tasks:
        file: "{{ __rollout_settings.rollout_before_tasks }}"
        apply:
          ignore_unreachable: false
      when: __rollout_settings.rollout_before_tasks is truthy and inventory_hostname in __rollout_step.passed

    - name: Wait until the NPUs are idle, and install the packages
      npufleet.ascend._roll_turn:
        step: install
      register: __rollout_turn

    - name: Reboot
      ansible.builtin.import_tasks: reboot.yml

    - name: Wait for the hardware, and check the versions that run
      npufleet.ascend._roll_turn:
        step: converge
      register: __rollout_turn
      changed_when: false

    - name: Probe
      ansible.builtin.import_role:
        name: npufleet.ascend.probe
        tasks_from: attempt.yml

    - name: Converge
      npufleet.ascend._apply:
        roles: "{{ probe_node.settings.npufleet_converge_roles }}"
      when: __rollout_turn.step == 'converge' and 'facts' in probe_node

    - name: Probe the result
      ansible.builtin.import_role:
        name: npufleet.ascend.probe
        tasks_from: attempt.yml

    - name: Run the site's own checks
      ansible.builtin.import_role:
        name: npufleet.ascend.gate
        tasks_from: checks.yml
      when: __rollout_turn.step == 'converge'

    - name: Gate the wave  # noqa: run-once[task]
      npufleet.ascend.roll_wave:
        step: gate_after
        at: converge
      delegate_to: "{{ __rollout_scheduler_host }}"
      register: __rollout_step
      run_once: true

    - name: Run the site's tasks after the change
      ansible.builtin.include_tasks:
        file: "{{ __rollout_settings.rollout_after_tasks }}"
        apply:
          ignore_unreachable: false
      when: __rollout_settings.rollout_after_tasks is truthy and inventory_hostname in __rollout_step.passed

    - name: End the way back, as jobs will return
      npufleet.ascend._roll_turn:
        step: release
      register: __rollout_turn
      changed_when: false

    - name: Publish the labels, and run each host's own release
      ansible.builtin.include_tasks:
        file: "{{ __rollout_file }}"
        apply:
          ignore_unreachable: false
      loop: "{{ ['labels.yml' if __rollout_settings.rollout_labels else '', __rollout_wave.release_tasks] | select | list }}"
      loop_control:
        loop_var: __rollout_file
      when: __rollout_turn.step == 'release'
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: failed.yml

    - name: Roll back
      ansible.builtin.include_tasks: rollback.yml
      when: __rollout_failed.rolls_back

# A block of its own, so that a host that has failed is rolled back before the soak.
- name: Put the host back
  ignore_unreachable: true
  block:
    - name: Release the wave  # noqa: run-once[task]
      npufleet.ascend.roll_wave:
        step: release
        at: release
      delegate_to: "{{ __rollout_scheduler_host }}"
      run_once: true

    - name: Let the host run jobs
      npufleet.ascend._roll_turn:
        step: soak
      register: __rollout_turn
      changed_when: false

    # An include, because a probe that is skipped would replace the host's facts with nothing.
    - name: Gate the wave after its soak
      ansible.builtin.include_tasks: soaked.yml
      when: __rollout_settings.rollout_soak > 0

    - name: End the turn
      npufleet.ascend._roll_turn:
        step: done
      changed_when: false
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: failed.yml
