---
# The CDI spec mounts hccn.conf and the ranktable, so their roles go first.
__converge_order: [hccn, ranktable, cdi, transport]
__converge_allowed: "{{ __converge_tagged | default(__converge_order) }}"
__converge_roles: "{{ probe_node.settings.npufleet_converge_roles | intersect(__converge_allowed) }}"
__converge_failures: "{{ __gate_converge_failures | default([]) if 'facts' in probe_node else [probe_node.msg] }}"
