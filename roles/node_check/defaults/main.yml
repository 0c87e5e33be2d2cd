---
node_check_timeout: 25
node_check_drain: false
node_check_max_drained: 10%
