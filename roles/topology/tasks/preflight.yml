---
- name: Check the topology's variables  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: topology.check}
  register: __topology
  run_once: true
