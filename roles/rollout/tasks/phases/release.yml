---
- name: Release the wave  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: release
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true

- name: Stop the hosts that failed in it
  ansible.builtin.import_tasks: ../stop_failed.yml

- name: Run the site's release
  ansible.builtin.include_tasks:
    file: "{{ __rollout_settings.rollout_release_tasks }}"
    apply:
      ignore_unreachable: false
  when: __rollout_settings.rollout_drain == 'tasks'

- name: Note the step soak
  npufleet.ascend.roll_host:
    step: soak
  register: __rollout_journal
