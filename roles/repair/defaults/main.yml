---
repair_hosts: []
repair_fence: false
repair_chips: []
repair_allow_converge: false
repair_allow_restore: false
repair_allow_reset: false
repair_allow_reboot: false
repair_allow_no_bundle: false
repair_burn_in: none
repair_max_same_cause: 2%
