---
- name: Gate the wave after its soak  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: gate_soaked
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true
  when: __rollout_settings.rollout_soak > 0

- name: Stop the hosts that failed in it
  ansible.builtin.import_tasks: ../stop_failed.yml

- name: Note the step done
  npufleet.ascend.roll_host:
    step: done
  register: __rollout_journal
