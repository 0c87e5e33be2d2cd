---
gate_skip_rules: []
gate_rules: []
gate_severity: {}
gate_waivers: []
gate_max_failed: 0
gate_codes: []
gate_ping: false
gate_snapshots: []
gate_snapshot_max_age: 24
gate_baseline: []
gate_history_days: 30
gate_close: []
gate_enforce: true
