---
- name: Roll the next wave
  ansible.builtin.include_tasks: wave.yml
  when: inventory_hostname in __rollout_settled.waiting
