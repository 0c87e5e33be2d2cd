---
- name: Let the wave run jobs  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: soak
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_step
  run_once: true

- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Run the site's own checks
  ansible.builtin.import_role:
    name: npufleet.ascend.gate
    tasks_from: checks.yml
