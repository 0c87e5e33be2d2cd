---
burn_in_consent: false
burn_in_hosts: []
burn_in_tests: [ports, hcas, chips, hccl]
burn_in_duration: 0
burn_in_seconds: 5
burn_in_tolerance: 5
burn_in_floor: 80
burn_in_timeout: 600
burn_in_soft_roce: false
