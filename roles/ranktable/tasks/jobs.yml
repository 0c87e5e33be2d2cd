---
- name: Write the jobs' ranktables  # noqa: run-once[task]
  npufleet.ascend.job_ranktable:
    dest: "{{ __ranktable_job.dest }}"
    hosts: "{{ __ranktable_job_hosts if __ranktable_job.hosts is defined else __ranktable_default_hosts }}"
    devices: "{{ __ranktable_job.devices | default(omit) }}"
    version: "{{ __ranktable_job.version | default('auto') | string }}"
  loop: "{{ ranktable_jobs }}"
  loop_control:
    loop_var: __ranktable_job
    label: "{{ __ranktable_job.dest }}"
  run_once: true

- name: Check the jobs' own ranktables  # noqa: run-once[task]
  npufleet.ascend.ranktable_check:
    src: "{{ __ranktable_source }}"
    hosts: "{{ ansible_play_hosts }}"
  loop: "{{ ranktable_verify.split(',') | select | list if ranktable_verify is string else ranktable_verify }}"
  loop_control:
    loop_var: __ranktable_source
  run_once: true
