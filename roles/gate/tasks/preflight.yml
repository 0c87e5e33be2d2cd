---
- name: Check the gate's variables  # noqa: run-once[task]
  npufleet.ascend._preflight:
    roles: [probe, gate, converge, cdi, hccn, ranktable, transport]
    shared: [npufleet_report_dir, gate_enforce, gate_max_failed, gate_fleet_size, gate_snapshots, gate_snapshot_artifact]
    own: [gate_cabling_plan]
    live: "{{ __gate_needs_hosts | default(false) }}"
  register: __gate_run
  run_once: true
