---
- name: Write the NPU spec, and enable CDI in the container runtimes
  npufleet.ascend._apply:
    roles: [cdi]
  register: __cdi_applied

- name: Say which runtimes will read the spec
  ansible.builtin.debug:
    msg: "{{ __cdi_applied.notes }}"
  when: __cdi_applied.notes | length > 0
