---
# It takes only idle hosts. The others are left to other_waves.yml.
- name: Roll the wave
  ansible.builtin.import_tasks: wave.yml

- name: Roll those of its hosts that had to wait for room or for a canary
  ansible.builtin.include_tasks: more_waves.yml
  when: inventory_hostname in __rollout_settled.waiting
