---
- name: Put the previous driver and configuration back
  block:
    - name: Probe
      ansible.builtin.import_role:
        name: npufleet.ascend.probe
        tasks_from: attempt.yml

    - name: Put the previous driver back
      ansible.builtin.include_role:
        name: npufleet.ascend.driver
        tasks_from: "{{ __rollout_driver_tasks }}"
      loop: [stage.yml, apply.yml]
      loop_control:
        loop_var: __rollout_driver_tasks
      vars:
        __driver_for_roll: "{{ __rollout_driver_options | combine({'driver': __rollout_packages.spare_driver, 'firmware': {}}) }}"
      when: __rollout_packages.spare_driver is truthy

    - name: Wait until the NPUs are idle
      npufleet.ascend.driver_step:
        step: idle
        label: "{{ __rollout_wave.label }}"

    - name: Put the ports' previous settings back
      npufleet.ascend.hccn:
        root: "{{ probe_node.settings.npufleet_root }}"
        source: "{{ probe_node.settings.probe_source }}"
        timeout: "{{ probe_node.settings.probe_timeout }}"
        concurrency: "{{ probe_node.settings.probe_concurrency }}"
        ports: "{{ __rollout_before.ports }}"
      register: __rollout_ports
      when: __rollout_before.ports | length > 0

    - name: Put the previous files back
      npufleet.ascend.rollout_journal:
        root: "{{ probe_node.settings.npufleet_root }}"
        restore: true
      register: __rollout_files

    - name: Require that the host took both
      ansible.builtin.fail:
        msg: the host is unreachable
      when: __rollout_ports is unreachable or __rollout_files is unreachable

    - name: Note the rollback
      ansible.builtin.set_fact:
        __rollout_rollback: rolled back{{ ', except for the firmware' if __rollout_packages.firmware else '' }}
  rescue:
    - name: Note that the rollback failed
      ansible.builtin.set_fact:
        __rollout_rollback: "the rollback failed: {{ ansible_failed_result.msg | default('a task failed') }}"
