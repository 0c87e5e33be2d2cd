---
- name: Read the host's place in the inventory
  npufleet.ascend.role_settings:
    roles: [topology]
  register: __topology_read

- name: Plan the discovery  # noqa: run-once[task]
  npufleet.ascend.topology_plan:
    hosts: "{{ ansible_play_hosts }}"
  register: __topology_plan
  run_once: true

- name: Ask the host for its neighbours
  npufleet.ascend.neighbours:
    root: "{{ probe_node.settings.npufleet_root }}"
    timeout: "{{ __topology_read.settings.topology_timeout if __topology_sweeps else probe_node.settings.probe_timeout }}"
    lldp: "{{ __topology_lldp }}"
    nvidia_smi: "{{ __topology_plan.nvidia_smi }}"
    infiniband_ports: "{{ __topology_sweeps }}"
  register: __topology_seen
  ignore_unreachable: true
  when:
    - "'facts' in probe_node"
    - __topology_lldp | bool or __topology_plan.nvidia_smi or __topology_sweeps | length > 0

- name: Build the topology  # noqa: run-once[task]
  npufleet.ascend.fleet_topology:
    hosts: "{{ query('ansible.builtin.inventory_hostnames', __topology_settings.topology_hosts) }}"
  register: topology_result
  run_once: true

- name: Show the topology  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ topology_result.summary }}"
  run_once: true
