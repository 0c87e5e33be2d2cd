---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

# Ansible compiles any longer template anew for each host.
- name: Note whether the hosts are contacted  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __gate_is_offline: "{{ __gate.is_offline }}"
  run_once: true

# With snapshots no task may run for each host, not even to be skipped: that would cost more than the gate.
- name: Probe afresh  # noqa: run-once[task]
  ansible.builtin.import_tasks: ../../probe/tasks/attempt.yml
  vars:
    __probe_purpose: "{{ 'none' if __gate_is_offline else 'reading' }}"
  run_once: "{{ __gate_is_offline }}"

- name: Judge
  ansible.builtin.import_tasks: judge.yml

- name: Notify
  ansible.builtin.import_tasks: notify.yml

- name: Enforce
  ansible.builtin.import_tasks: enforce.yml
