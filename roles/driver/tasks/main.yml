---
- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe}
  vars:
    __probe_purpose: change

- name: Stage and check the packages
  npufleet.ascend._host: {step: driver.stage}

- name: Install the packages
  npufleet.ascend._host: {step: driver.install}
