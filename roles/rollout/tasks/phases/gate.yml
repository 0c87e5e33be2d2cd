---
- name: Gate the wave  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: gate_after
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true

- name: Stop the hosts that failed in it
  ansible.builtin.import_tasks: ../stop_failed.yml

- name: Run the site's tasks after the change
  ansible.builtin.include_tasks:
    file: "{{ __rollout_settings.rollout_after_tasks }}"
    apply:
      ignore_unreachable: false
  when: __rollout_settings.rollout_after_tasks is truthy

- name: End the way back, as jobs will return
  ansible.builtin.set_fact:
    __rollout_is_changing: false

- name: Note the step release
  npufleet.ascend.roll_host:
    step: release
  register: __rollout_journal
