---
- name: Keep new jobs off the wave  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: hold
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true

- name: Stop the hosts that failed in it
  ansible.builtin.import_tasks: ../stop_failed.yml

- name: Drain
  ansible.builtin.include_tasks: ../drain/{{ __rollout_settings.rollout_drain }}.yml
  when: __rollout_settings.rollout_drain != 'none'

- name: Run the site's tasks before the change
  ansible.builtin.include_tasks:
    file: "{{ __rollout_settings.rollout_before_tasks }}"
    apply:
      ignore_unreachable: false
  when: __rollout_settings.rollout_before_tasks is truthy

- name: Wait until the NPUs are idle
  npufleet.ascend.driver_step:
    step: idle
    label: "{{ __rollout_wave.label }}"

- name: Note the step install
  npufleet.ascend.roll_host:
    step: install
  register: __rollout_journal

- name: Allow a way back from here on
  ansible.builtin.set_fact:
    __rollout_is_changing: true

- name: Install the packages
  ansible.builtin.include_role:
    name: npufleet.ascend.driver
    tasks_from: apply.yml
  vars:
    __driver_for_roll: "{{ __rollout_packages | combine(__rollout_driver_options) }}"
  when: __rollout_packages.driver is truthy or __rollout_packages.firmware is truthy

- name: Note the step converge
  npufleet.ascend.roll_host:
    step: converge
  register: __rollout_journal

- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Converge
  ansible.builtin.include_role:
    name: npufleet.ascend.converge
    tasks_from: apply.yml

- name: Run the site's own checks
  ansible.builtin.import_role:
    name: npufleet.ascend.gate
    tasks_from: checks.yml
