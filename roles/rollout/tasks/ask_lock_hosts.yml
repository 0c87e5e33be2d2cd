---
# The step before has stored the request. One answer is enough, and the step after refuses if there is none.
- name: Ask the lock hosts  # noqa: run-once[task] ignore-errors
  npufleet.ascend._host: {step: lock.ask, keeper: "{{ item }}"}
  delegate_to: "{{ item }}"
  loop: "{{ __rollout_lock.hosts | default([]) }}"
  run_once: true
  ignore_errors: true
