---
- name: Roll all hosts that are still due
  when: not ansible_check_mode
  block:
    - name: Find the hosts that wait  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: wave.allow_waiting}
      register: __rollout_settled
      run_once: true

    - name: Roll them, the idle ones first
      ansible.builtin.include_tasks: more_waves.yml
      when: inventory_hostname in __rollout_settled.waiting
