---
- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe}
  vars:
    __probe_purpose: change

- name: Write the NPU spec, and enable CDI in the container runtimes
  npufleet.ascend._host: {step: converge.apply_one, role: cdi}
