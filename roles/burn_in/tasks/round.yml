---
- name: Start {{ __burn_in_round.label }}
  npufleet.ascend._host: {step: burn_in.start}

- name: Collect the results
  npufleet.ascend._host: {step: burn_in.collect}

- name: Plan the next round  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: burn_in.next_round}
  delegate_to: "{{ __burn_in.scheduler_host | default(inventory_hostname, true) }}"
  register: __burn_in_round
  run_once: true

- name: Run it
  ansible.builtin.include_tasks: round.yml
  when: __burn_in_round.goes_deeper
