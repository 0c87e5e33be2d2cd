---
- name: Start {{ __burn_in_next.round }}
  npufleet.ascend._burn_in_host:
    step: start

- name: Collect the results
  npufleet.ascend._burn_in_host:
    step: collect

- name: Plan the next round  # noqa: run-once[task]
  npufleet.ascend._burn_in_fleet:
    step: next
  delegate_to: "{{ __burn_in_checked.scheduler_host or inventory_hostname }}"
  register: __burn_in_next
  run_once: true

- name: Run it
  ansible.builtin.include_tasks: round.yml
  when: __burn_in_next.round is truthy
