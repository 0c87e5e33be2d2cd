---
# A play's keywords can read no other host's variables.
- name: Hand the outcome on  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __npufleet_ending: "{{ __npufleet_ending }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true

- name: Leave it at this batch
  ansible.builtin.meta: end_play
