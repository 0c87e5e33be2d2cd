---
- name: Check the gate's variables  # noqa: run-once[task]
  npufleet.ascend._preflight:
    roles: [probe, gate, converge, cdi, hccn, ranktable, transport]
    shared:
      - npufleet_report_dir
      - gate_enforce
      - gate_max_failed
      - gate_fleet_size
      - gate_snapshots
      - gate_snapshot_artifact
      - gate_history
      - gate_history_days
      - gate_close
      - gate_close_reason
      - gate_log
      - gate_report_url
    own: [gate_cabling_plan]
    requests: [gate_checks, gate_tasks, gate_ping, probe_use_targets]
    live: "{{ __gate_needs_hosts | default(false) }}"
  register: __gate_run
  run_once: true
