---
__rollout_lock_hosts: "{{ __rollout_run.settings.rollout_lock_hosts or (groups.all | sort)[:3] }}"
__rollout_slurm_host: "{{ __rollout_run.settings.npufleet_slurm_host if __rollout_run.settings.rollout_drain == 'slurm' else '' }}"
__rollout_scheduler_host: "{{ __rollout_slurm_host if __rollout_slurm_host in groups.all else inventory_hostname }}"
__rollout_fleet: "{{ query('ansible.builtin.inventory_hostnames', npufleet_hosts | default('all', true)) }}"
__rollout_settings: "{{ __rollout_wave.settings }}"
__rollout_before: "{{ __rollout_journal.journal.before }}"
__rollout_previous: "{{ __rollout_before.versions.driver if __rollout_settings.rollout_rollback else '' }}"
__rollout_packages: "{{ rollout_targets | npufleet.ascend.roll_packages(__rollout_journal.journal.record.generation, __rollout_previous) }}"
__rollout_driver_options:
  allow_reboot: "{{ __rollout_settings.rollout_allow_reboot }}"
  signs_of_life: "{{ __rollout_before.signs_of_life }}"
  label: "{{ __rollout_wave.label }}"
# A step for the whole wave starts its phase, when each host that failed in the last one has been rescued.
__rollout_phases: [probe, stage, change, gate, label, release, soak, done]
__rollout_phases_once_gated: [probe, label, release, soak, done]
