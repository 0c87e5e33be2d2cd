---
- name: Check the gate's variables  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: gate.check, needs_hosts: "{{ __gate_needs_hosts | default(false) | bool }}"}
  register: __gate
  run_once: true
