---
- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe}
  vars:
    __probe_purpose: change

- name: Check the fleet's device network plan  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: converge.plan_network}
  run_once: true

- name: Configure the ports
  npufleet.ascend._host: {step: converge.apply_one, role: hccn}
