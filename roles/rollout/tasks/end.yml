---
- name: End the roll
  when: not ansible_check_mode
  block:
    - name: Give up the lock
      ansible.builtin.import_tasks: give_up_lock.yml

    - name: Report  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: roll.report}
      register: rollout_result
      run_once: true

    - name: Notify
      ansible.builtin.import_tasks: ../../gate/tasks/notify.yml

    - name: Show the outcome  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ rollout_result.summary }}"
      run_once: true

    - name: Fail unless every host is at its target
      ansible.builtin.import_tasks: ../../gate/tasks/enforce.yml
