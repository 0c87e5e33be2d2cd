---
# The role without its gate. It leaves burn_in_result, and its findings for the next gate of the play's hosts.
- name: Check the gate's variables before any load
  ansible.builtin.import_role: {name: npufleet.ascend.gate, tasks_from: preflight.yml}
  vars:
    __gate_needs_hosts: true

- name: Check the burn-in's variables and its consent  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: burn_in.check}
  register: __burn_in
  run_once: true

- name: Require that no other run holds the fleet
  ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: claim_lock.yml}
  vars:
    __rollout_holder: burn-in

- name: Load the hosts under the lock
  block:
    - name: Take the lock
      ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: take_lock.yml}

    - name: Probe
      ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}

    - name: Find the idle hosts and their tools
      npufleet.ascend._host: {step: burn_in.survey}

    - name: Plan the first round, or in check mode show the schedule  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: burn_in.begin}
      delegate_to: "{{ __burn_in.scheduler_host | default(inventory_hostname, true) }}"
      register: __burn_in_round
      run_once: true

    - name: Run the rounds
      ansible.builtin.include_tasks: rounds.yml
      when: __burn_in_round.label is truthy
  always:
    - name: Give up the lock
      ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: give_up_lock.yml}

- name: Name the slow parts  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: burn_in.report}
  register: burn_in_result
  run_once: true
  when: not ansible_check_mode

- name: Show the outcome  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ burn_in_result.summary }}"
  run_once: true
  when: not ansible_check_mode
