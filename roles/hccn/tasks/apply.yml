---
- name: Configure the ports
  npufleet.ascend._apply:
    roles: [hccn]
  register: __hccn_applied

- name: Note the new addresses  # noqa: var-naming[no-role-prefix] no-handler
  ansible.builtin.set_fact:
    probe_node: "{{ __hccn_applied.node }}"
  when: __hccn_applied is changed

- name: Say what is wrong on a host that declares nothing
  ansible.builtin.debug:
    msg: "{{ __hccn_applied.notes }}"
  when: __hccn_applied.notes | length > 0
