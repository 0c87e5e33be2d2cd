---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

- name: Probe afresh
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Run the site's own checks
  ansible.builtin.import_tasks: checks.yml

- name: Save the snapshot  # noqa: run-once[task]
  npufleet.ascend.fleet_snapshot:
    hosts: "{{ ansible_play_hosts_all }}"
    dest: "{{ __gate_run.settings.npufleet_report_dir }}"
    artifact: "{{ __gate_is_in_tower if __gate_run.settings.gate_snapshot_artifact is none else __gate_run.settings.gate_snapshot_artifact }}"
  register: __gate_snapshot
  run_once: true

- name: Say where it is  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: >-
      {{ __gate_snapshot.path }}: {{ ansible_play_hosts_all | length }} host{{ 's' * (ansible_play_hosts_all | length > 1) }},
      {{ __gate_snapshot.unprobed | length }} without facts{{ __gate_others }}
  vars:
    __gate_others: "{{ ('. The inventory has %d hosts' % groups.all | length) * (groups.all | length > ansible_play_hosts_all | length) }}"
  run_once: true
