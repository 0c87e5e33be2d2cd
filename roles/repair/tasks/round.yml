---
- name: Burn in  # noqa: run-once[task]
  ansible.builtin.include_role: {name: npufleet.ascend.burn_in, tasks_from: load.yml}
  run_once: "{{ not __repair_next.burns_in | default(false) }}"
  when: __repair_next.burns_in

- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}

- name: Gate
  ansible.builtin.import_role: {name: npufleet.ascend.gate, tasks_from: judge.yml}

- name: Decide for each host, and keep new jobs off the sick ones  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: repair.plan}
  delegate_to: "{{ __repair.scheduler_host | default(inventory_hostname, true) }}"
  register: __repair_plan
  run_once: true

- name: Trip the breaker, or reset it on former lock hosts
  ansible.builtin.import_tasks: breaker.yml
  vars:
    __repair_keepers: "{{ __repair_plan.breaker_hosts }}"

- name: Write the host's record and fences, and save its evidence  # noqa: run-once[task] ignore-errors
  npufleet.ascend._host: {step: repair.note}
  run_once: "{{ not __repair_plan.has_orders | default(false) }}"
  ignore_errors: true

- name: Put back and drain
  ansible.builtin.import_tasks: act.yml

- name: See what is due before the next round  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: repair.look_ahead}
  register: __repair_next
  run_once: true

- name: Wait until the NPUs are idle, and apply the remedy  # noqa: run-once[task] ignore-errors
  npufleet.ascend._host: {step: repair.remedy}
  run_once: "{{ not __repair_next.repairs | default(false) }}"
  ignore_errors: true

- name: Gate and act again  # noqa: run-once[task]
  ansible.builtin.include_tasks: round.yml
  run_once: "{{ not __repair_next.goes_on | default(false) }}"
  when: __repair_next.goes_on
