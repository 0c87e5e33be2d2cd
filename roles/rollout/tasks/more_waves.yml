---
# Each host that waits includes each wave, since a wave chooses its hosts only when it begins.
- name: Roll some waves
  ansible.builtin.include_tasks: own_wave.yml
  loop: "{{ range(__rollout_settled.rounds) | list }}"
  loop_control:
    loop_var: __rollout_round
    label: "{{ __rollout_round + 1 }}"

- name: Go on while hosts wait
  ansible.builtin.include_tasks: more_waves.yml
  when: inventory_hostname in __rollout_settled.waiting
