---
# A soak has thousands of rounds, which one chain of includes could not hold.
- name: Run some rounds
  ansible.builtin.include_tasks: round.yml

- name: Run the others
  ansible.builtin.include_tasks: rounds.yml
  when: __burn_in_round.label is truthy
