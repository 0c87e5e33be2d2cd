---
__burn_in_lock_hosts: "{{ __burn_in_run.settings.rollout_lock_hosts or (groups.all | sort)[:3] }}"
