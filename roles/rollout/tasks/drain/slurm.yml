---
- name: Wait for Slurm's jobs  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: drain
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true

- name: Stop the hosts that failed in it
  ansible.builtin.import_tasks: ../stop_failed.yml
