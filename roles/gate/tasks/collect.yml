---
- name: Probe afresh
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Run the site's own checks
  ansible.builtin.import_tasks: checks.yml

- name: Save the snapshot  # noqa: run-once[task]
  npufleet.ascend.fleet_snapshot:
    hosts: "{{ ansible_play_hosts_all }}"
    dest: "{{ __gate_report_dir }}"
    artifact: "{{ gate_snapshot_artifact | default(awx_job_id is defined or tower_job_id is defined) }}"
  register: __gate_snapshot
  run_once: true

- name: Say where it is  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __gate_snapshot.path }}: {{ ansible_play_hosts_all | length }} hosts, {{ __gate_snapshot.unprobed | length }} without facts"
  run_once: true
