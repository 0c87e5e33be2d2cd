---
- name: Write the transport files
  npufleet.ascend._apply:
    roles: [transport]
    advance: "{{ __transport_advance | default(false) }}"
  register: __transport_applied

- name: Say what the files cannot do
  ansible.builtin.debug:
    msg: "{{ __transport_applied.notes }}"
  when: __transport_applied.notes | length > 0
