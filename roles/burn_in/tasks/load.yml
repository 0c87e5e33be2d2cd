---
# The role without its gate. It leaves burn_in_result, and its findings for the next gate of the play's hosts.
- name: Check the gate's variables before any load
  ansible.builtin.import_role:
    name: npufleet.ascend.gate
    tasks_from: preflight.yml
  vars:
    __gate_needs_hosts: true

- name: Check the burn-in's variables  # noqa: run-once[task]
  npufleet.ascend._preflight:
    roles: [burn_in, rollout]
    shared:
      - burn_in_hosts
      - burn_in_tests
      - burn_in_seconds
      - burn_in_tolerance
      - burn_in_floor
      - burn_in_timeout
      - rollout_lock_hosts
      - rollout_take_over
      - rollout_drain
      - npufleet_slurm_host
      - npufleet_kubeconfig
      - npufleet_kube_context
  register: __burn_in_run
  run_once: true

- name: Require consent  # noqa: run-once[task]
  npufleet.ascend._burn_in_fleet:
    step: check
  register: __burn_in_checked
  run_once: true

- name: Find the lock
  ansible.builtin.import_role:
    name: npufleet.ascend.rollout
    tasks_from: find_lock.yml

- name: Require that no roll, repair or burn-in holds the fleet  # noqa: run-once[task]
  npufleet.ascend._burn_in_fleet:
    step: claim
    locks: "{{ __rollout_locks.results }}"
  register: __burn_in_claim
  run_once: true

- name: Load the hosts under the lock
  block:
    - name: Take the lock
      ansible.builtin.import_tasks: lock.yml
      vars:
        __burn_in_new_lock: "{{ __burn_in_claim.lock }}"
        __burn_in_old_locks: "{{ __burn_in_claim.replaces }}"
      when: not ansible_check_mode

    - name: Require that no other run was quicker  # noqa: run-once[task]
      npufleet.ascend._burn_in_fleet:
        step: confirm
        lock: "{{ __burn_in_claim.lock }}"
        locks: "{{ __rollout_locks.results }}"
      run_once: true
      when: not ansible_check_mode

    - name: Probe
      ansible.builtin.import_role:
        name: npufleet.ascend.probe
        tasks_from: attempt.yml

    - name: Find the idle hosts and their tools
      npufleet.ascend._burn_in_host:
        step: survey

    - name: Plan the first round  # noqa: run-once[task]
      npufleet.ascend._burn_in_fleet:
        step: begin
      delegate_to: "{{ __burn_in_checked.scheduler_host or inventory_hostname }}"
      register: __burn_in_next
      run_once: true

    - name: Run the rounds
      ansible.builtin.include_tasks: round.yml
      when: __burn_in_next.round is truthy
  always:
    - name: Give up the lock
      ansible.builtin.import_tasks: lock.yml
      vars:
        __burn_in_old_locks: "{{ __burn_in_claim.replaces }}"
      when: __burn_in_claim.is_new and not ansible_check_mode

- name: Name the slow parts  # noqa: run-once[task]
  npufleet.ascend._burn_in_fleet:
    step: end
  register: burn_in_result
  run_once: true
  when: not ansible_check_mode

- name: Hand the figures to the next gate  # noqa: run-once[task] var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    __gate_burn_in: "{{ burn_in_result.report }}"
  run_once: true
  when: not ansible_check_mode

- name: Show the outcome, or in check mode the schedule  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __burn_in_next.schedule + __burn_in_checked.notes if ansible_check_mode else burn_in_result.summary }}"
  run_once: true
