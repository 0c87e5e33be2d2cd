---
- name: Judge the host's ranktable, and move a bad one aside
  npufleet.ascend._apply:
    roles: [ranktable]
  register: __ranktable_applied

- name: Note that it is gone  # noqa: var-naming[no-role-prefix] no-handler
  ansible.builtin.set_fact:
    probe_node: "{{ __ranktable_applied.node }}"
  when: __ranktable_applied is changed

- name: Say what is wrong with it
  ansible.builtin.debug:
    msg: "{{ __ranktable_applied.notes }}"
  when: __ranktable_applied.notes | length > 0
