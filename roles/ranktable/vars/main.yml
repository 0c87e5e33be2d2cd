---
__ranktable_moved: "moved to {{ __ranktable_result.moved[__ranktable_plan.path] | default('nowhere, as it was gone') }}"
__ranktable_kept: left in place; set ranktable_quarantine to move it aside
__ranktable_outcome: "{{ __ranktable_moved if __ranktable_plan.quarantine else __ranktable_kept }}"
__ranktable_pattern_hosts: "{{ query('ansible.builtin.inventory_hostnames', __ranktable_job.hosts) }}"
__ranktable_job_hosts: "{{ __ranktable_pattern_hosts if __ranktable_job.hosts is string else __ranktable_job.hosts }}"
# Under --limit the play's own hosts would shrink the table without a word.
__ranktable_default_hosts: "{{ groups['all'] if ansible_limit is defined else ansible_play_hosts_all }}"
