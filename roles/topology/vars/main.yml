---
__topology_settings: "{{ __topology_run.settings }}"
__topology_has_interfaces: "{{ (probe_node.facts.npufleet_rdma.devices + __topology_read.settings.topology_interfaces) | length > 0 }}"
__topology_lldp: "{{ __topology_plan.lldp and __topology_has_interfaces | bool }}"
__topology_sweeps: "{{ __topology_plan.sweeps[inventory_hostname] | default([]) }}"
__topology_slurm_files: "{{ __topology_settings.topology_install | select('contains', '.') | list }}"
