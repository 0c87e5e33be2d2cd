---
# The step after the first reading refuses unless a lock host has answered.
- name: Ask the hosts that keep the breaker  # noqa: run-once[task] ignore-errors
  npufleet.ascend._host: {step: repair.ask_breaker, keeper: "{{ item }}"}
  delegate_to: "{{ item }}"
  loop: "{{ __repair_keepers | default([]) }}"
  run_once: true
  ignore_errors: true
