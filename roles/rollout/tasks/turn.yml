---
- name: Start the turn
  ansible.builtin.set_fact:
    __rollout_failure: ""
    __rollout_rollback: ""
    __rollout_is_changing: false

- name: Go through each phase
  ansible.builtin.include_tasks: phase.yml
  loop: "{{ __rollout_phases if __rollout_settings.rollout_soak > 0 else __rollout_phases | reject('==', 'soak') | list }}"
  loop_control:
    loop_var: __rollout_phase
