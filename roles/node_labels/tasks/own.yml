---
- name: Read the host's names and its own labels
  ansible.builtin.set_fact:
    __node_labels_own:
      npufleet_node_name: "{{ npufleet_node_name | default('') }}"
      set_hostname: "{{ set_hostname | default('') }}"
      topology_instance: "{{ topology_instance | default('') }}"
      topology_region: "{{ topology_region | default('') }}"
      extra: "{{ probe_node.settings.from_target.node_labels_extra | default(node_labels_extra) }}"
  when: "'facts' in probe_node"
