---
- name: Gate the wave before its turn  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: gate_before
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true

- name: Stop the hosts that failed in it
  ansible.builtin.import_tasks: ../stop_failed.yml

- name: Note the step stage
  npufleet.ascend.roll_host:
    step: stage
  register: __rollout_journal

- name: Stage the packages
  ansible.builtin.include_role:
    name: npufleet.ascend.driver
    tasks_from: stage.yml
  vars:
    __driver_for_roll: "{{ __rollout_packages | combine(__rollout_driver_options) }}"
  when: __rollout_packages.driver is truthy or __rollout_packages.firmware is truthy

- name: Note the step drain
  npufleet.ascend.roll_host:
    step: drain
  register: __rollout_journal
