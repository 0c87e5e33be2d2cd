---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

# With snapshots no task may run for each host, not even to be skipped: that would cost more than the gate.
- name: Probe afresh  # noqa: run-once[task]
  ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}
  run_once: "{{ __gate.is_offline | default(false) }}"
  when: not __gate.is_offline

- name: Judge
  ansible.builtin.import_tasks: judge.yml

- name: Enforce
  ansible.builtin.import_tasks: enforce.yml
