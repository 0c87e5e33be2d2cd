---
- name: Offer the result as probe_node
  ansible.builtin.include_vars: "{{ role_path }}/vars/node.yml"

- name: Probe the host
  npufleet.ascend._host: {step: probe.host, purpose: "{{ __probe_purpose | default('reading') }}"}
