---
- name: Find the hosts to fail  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: gate.enforce}
  register: __gate_failing
  run_once: true

- name: Stop unless the fleet passes  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __gate_failing.headline | default('The gate has not run, because `when` is false for the first host of the play') }}"
  run_once: "{{ __gate_failing.hosts | default(none) == [] }}"
  when: inventory_hostname in __gate_failing.hosts | default([inventory_hostname])
  any_errors_fatal: true
