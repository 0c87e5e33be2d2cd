---
gate_skip_rules: []
gate_enforce: true
