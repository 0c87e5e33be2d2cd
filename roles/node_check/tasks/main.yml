---
- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe}
  vars:
    __probe_purpose: change

- name: Write the check, with this host's expectations and policy
  npufleet.ascend._host: {step: converge.install_check}
