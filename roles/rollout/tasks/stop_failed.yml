---
- name: Fail with the step's reason
  ansible.builtin.fail:
    msg: "{{ __rollout_step.failures[inventory_hostname] }}"
  when: inventory_hostname in __rollout_step.failures | default({})
