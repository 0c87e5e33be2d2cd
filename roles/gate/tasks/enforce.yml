---
- name: Find the hosts to fail  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: gate.enforce}
  register: __gate_failing
  run_once: true

- name: Stop unless the fleet passes  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __gate_failing.headline }}"
  run_once: "{{ __gate_failing.hosts | default([]) | length == 0 }}"
  when: inventory_hostname in __gate_failing.hosts
  any_errors_fatal: true
