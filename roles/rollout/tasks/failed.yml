---
- name: Note the failure
  npufleet.ascend._roll_turn:
    failure: "{{ ansible_failed_result.msg | default('') | string }}"
  register: __rollout_failed
