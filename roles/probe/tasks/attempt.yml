---
# For plays that end in the gate: a host that cannot be probed stays in the play, and the gate blocks on it.
# The gate and converge import this file by its path, since Ansible spends time on each host at the end of a role.
- name: Begin a round of probes  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: probe.begin, purpose: "{{ __probe_purpose | default('reading') }}"}
  run_once: true

- name: Offer the result as probe_node  # noqa: run-once[task]
  ansible.builtin.include_vars: "{{ role_path }}/../probe/vars/node.yml"
  run_once: true

- name: Probe the host
  npufleet.ascend._host: {step: probe.attempt}
  register: __probe
  ignore_errors: true
  ignore_unreachable: true
