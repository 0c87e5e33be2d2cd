---
- name: Probe
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Run the site's own checks
  ansible.builtin.import_role:
    name: npufleet.ascend.gate
    tasks_from: checks.yml
  when: __rollout_turn.step == 'soak'

- name: Gate the wave  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: gate_soaked
    at: soak
  run_once: true
