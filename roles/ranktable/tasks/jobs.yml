---
- name: List the jobs' ranktables  # noqa: run-once[task]
  npufleet.ascend._ranktable_jobs:
    blocked: "{{ __ranktable_blocked | default([]) }}"
  register: __ranktable_listed
  run_once: true

- name: Say which tables are left as they are  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __ranktable_listed.notes }}"
  run_once: true
  when: __ranktable_listed.notes | length > 0

- name: Write the jobs' ranktables  # noqa: run-once[task]
  npufleet.ascend.job_ranktable:
    dest: "{{ __ranktable_job.dest }}"
    hosts: "{{ __ranktable_job.hosts }}"
    devices: "{{ omit if __ranktable_job.devices is none else __ranktable_job.devices }}"
    version: "{{ __ranktable_job.version | string }}"
  loop: "{{ __ranktable_listed.jobs | default([]) }}"
  loop_control:
    loop_var: __ranktable_job
    label: "{{ __ranktable_job.dest }}"
  register: __ranktable_written
  run_once: true

- name: Check the jobs' own ranktables  # noqa: run-once[task]
  npufleet.ascend.ranktable_check:
    src: "{{ __ranktable_source }}"
    hosts: "{{ ansible_play_hosts }}"
  loop: "{{ __ranktable_listed.verify | default([]) }}"
  loop_control:
    loop_var: __ranktable_source
  run_once: true
