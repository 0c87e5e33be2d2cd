---
rollout_targets: {}
rollout_order: []
rollout_max_unavailable: 10%
rollout_max_failed: '0'
rollout_domain_by: auto
rollout_drain_timeout: 3600
rollout_wait_for_jobs: false
rollout_stop_daemonsets: []
rollout_release_timeout: 600
rollout_allow_reboot: false
rollout_soak: 60
rollout_rollback: false
rollout_lock_hosts: []
