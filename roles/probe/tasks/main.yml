---
- name: Probe the host
  npufleet.ascend.host_probe:
    set_facts: true
  register: probe_node
