---
# Unlike the variables of a role, one that a task has included lasts beyond the play.
probe_node: "{{ lookup('npufleet.ascend._probe_node', inventory_hostname) }}"
