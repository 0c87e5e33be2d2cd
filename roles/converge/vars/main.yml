---
__converge_allowed: "{{ __converge_tagged | default(['hccn', 'ranktable', 'cdi', 'transport']) }}"
__converge_roles: "{{ probe_node.settings.npufleet_converge_roles | intersect(__converge_allowed) }}"
__converge_failures: "{{ __gate_converge_failures | default([]) if 'facts' in probe_node else [probe_node.msg] }}"
# In check mode, the next task shows the failures.
__converge_said: "{{ __converge_applied.notes | default([]) + ([] if ansible_check_mode else __converge_applied.failures | default([])) }}"
