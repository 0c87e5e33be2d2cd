---
__topology_settings: "{{ __topology_run.settings }}"
__topology_has_interfaces: "{{ probe_node.hca_count > 0 or __topology_read.settings.topology_interfaces | length > 0 }}"
__topology_lldp: "{{ __topology_plan.lldp and __topology_has_interfaces | bool }}"
__topology_sweeps: "{{ __topology_plan.sweeps[inventory_hostname] | default([]) }}"
__topology_slurm_files: "{{ __topology_settings.topology_install | select('contains', '.') | list }}"
__topology_if_unread: >-
  The schedulers keep the topology that they have. To install it without those hosts' places, run again with
  -e topology_max_missing=N, where N is their number or a share such as 2%. Publish again when they are back.
__topology_if_outside: >-
  Run it on all hosts of topology_hosts, in one job and without --limit, or set topology_hosts to the group that the
  schedulers use.
