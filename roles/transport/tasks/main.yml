---
- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe}
  vars:
    __probe_purpose: change

- name: Write the transport files
  npufleet.ascend._host: {step: converge.apply_one, role: transport, advance: "{{ __transport_advance | default(false) | bool }}"}
