---
probe_source: auto
probe_timeout: 15
probe_concurrency: 8
probe_health: true
probe_query_tls: false
probe_use_targets: false
