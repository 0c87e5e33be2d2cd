---
# For plays that end in the gate: a host that cannot be probed stays in the play, and the gate blocks on it.
- name: Probe the host
  npufleet.ascend.host_probe:
    use_targets: "{{ __probe_for_roll is defined }}"
    set_facts: "{{ gate_tasks | default('') is truthy or gate_checks is defined }}"
  register: probe_node
  ignore_errors: true
  ignore_unreachable: true
