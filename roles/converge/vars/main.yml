---
# The CDI spec mounts hccn.conf and the ranktable, so their roles go first.
__converge_order: [hccn, ranktable, cdi, transport]
__converge_asked: "{{ npufleet_converge_roles | default(__converge_order) }}"
__converge_roles: "{{ __converge_asked | split(',') | map('trim') | list if __converge_asked is string else __converge_asked }}"
__converge_failures: "{{ __gate_converge_failures | default([]) if 'facts' in probe_node else [probe_node.msg] }}"
