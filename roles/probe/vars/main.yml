---
__probe_answered:
  name: "{{ inventory_hostname }}"
  settings: "{{ __probe_read.settings }}"
  facts: "{{ __probe_result.ansible_facts }}"
__probe_unreachable:
  name: "{{ inventory_hostname }}"
  failure: "unreachable: {{ __probe_result.msg }}"
