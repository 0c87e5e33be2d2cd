---
- name: Check the fleet's device network plan  # noqa: run-once[task]
  npufleet.ascend.hccn_plan:
    hosts: "{{ ansible_play_batch }}"
    drains: "{{ 'npufleet.ascend.rollout' in ansible_parent_role_names | default([]) }}"
    by_roles: "{{ __hccn_is_alone is not defined }}"
  register: __hccn_fleet
  run_once: true

- name: Say what is not applied  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __hccn_fleet.notes }}"
  run_once: true
  when: __hccn_fleet.notes | length > 0
