---
__rollout_scheduler_host: "{{ __rollout.scheduler_host | default(inventory_hostname, true) }}"
