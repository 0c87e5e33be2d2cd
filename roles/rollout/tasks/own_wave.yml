---
- name: Roll the hosts of this wave
  ansible.builtin.include_tasks: wave.yml
  when: inventory_hostname in rollout_plan_result.waves[__rollout_index].hosts
