---
- name: Plan the discovery  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: topology.plan}
  run_once: true

- name: Ask the host for its neighbours
  npufleet.ascend._host: {step: topology.survey}
  ignore_unreachable: true

- name: Build the topology  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: topology.build}
  register: topology_result
  run_once: true

- name: Show the topology  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ topology_result.summary }}"
  run_once: true
