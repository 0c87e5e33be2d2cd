---
hccn_ports: []
hccn_defaults: {}
hccn_rails: []
hccn_allow_partial: false
hccn_allow_split: false
hccn_mend_file: false
hccn_allow_busy: false
