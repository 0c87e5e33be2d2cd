---
- name: Plan
  ansible.builtin.import_tasks: plan.yml
  vars:
    __rollout_begins: true

# Every host includes every wave, because Ansible runs includes in the order in which it first sees them.
- name: Roll each wave
  ansible.builtin.include_tasks: own_wave.yml
  loop: "{{ [] if ansible_check_mode else range(rollout_plan_result.waves | length) | list }}"
  loop_control:
    loop_var: __rollout_index

- name: End
  ansible.builtin.import_tasks: end.yml
