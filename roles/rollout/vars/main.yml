---
__rollout_named_host: "{{ __rollout_run.settings['npufleet_' ~ __rollout_run.settings.rollout_drain ~ '_host'] | default('') }}"
__rollout_scheduler_host: "{{ __rollout_named_host if __rollout_named_host in groups.all else inventory_hostname }}"
__rollout_settings: "{{ __rollout_wave.settings }}"
