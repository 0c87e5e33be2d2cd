---
- name: Check the gate's variables
  ansible.builtin.import_role:
    name: npufleet.ascend.gate
    tasks_from: preflight.yml
  vars:
    __gate_needs_hosts: true

- name: Check the repair's variables  # noqa: run-once[task]
  npufleet.ascend._repair_fleet:
    step: check
    mode: "{{ __repair_mode }}"
  register: __repair_run
  run_once: true

- name: Find the lock
  ansible.builtin.import_role:
    name: npufleet.ascend.rollout
    tasks_from: find_lock.yml

- name: Require that no roll, repair or burn-in holds the fleet  # noqa: run-once[task]
  npufleet.ascend._repair_fleet:
    step: claim
    locks: "{{ __rollout_locks.results }}"
  register: __repair_claim
  run_once: true

- name: Work under the lock
  block:
    - name: Take the lock
      ansible.builtin.import_tasks: lock.yml
      vars:
        __repair_new_lock: "{{ __repair_claim.lock }}"
        __repair_old_locks: "{{ __repair_claim.replaces }}"

    # The next task refuses unless a lock host has answered.
    - name: Read the breaker, or reset it  # noqa: run-once[task]
      npufleet.ascend._repair_record:
        root: "{{ hostvars[item].npufleet_root | default('/', true) }}"
        name: breaker
        drop: "{{ __repair_run.reset | default(omit, true) }}"
      delegate_to: "{{ item }}"
      loop: "{{ __repair_run.lock_hosts }}"
      register: __repair_breakers
      run_once: true
      ignore_unreachable: true
      ignore_errors: true
      failed_when: false

    - name: Require the lock, and note the breaker  # noqa: run-once[task]
      npufleet.ascend._repair_fleet:
        step: begin
        locks: "{{ __rollout_locks.results }}"
        breakers: "{{ __repair_breakers.results }}"
      register: __repair_begun
      run_once: true

    - name: Look for slow parts
      ansible.builtin.include_role:
        name: npufleet.ascend.burn_in
        tasks_from: load.yml
      when: __repair_begun.scans

    - name: Gate and act
      ansible.builtin.import_tasks: round.yml

    - name: Report  # noqa: run-once[task]
      npufleet.ascend._repair_fleet:
        step: end
      register: repair_result
      run_once: true
  always:
    - name: Give up the lock
      ansible.builtin.import_tasks: lock.yml
      vars:
        __repair_old_locks: "{{ __repair_claim.replaces }}"

- name: Publish the outcome, or in check mode the plan, as a Tower artifact  # noqa: run-once[task]
  ansible.builtin.set_stats:
    data: "{{ {'npufleet_repair_plan' if ansible_check_mode else 'npufleet_repair': __repair_artifact} }}"
    aggregate: false
  vars:
    __repair_artifact:
      verdict: "{{ repair_result.verdict }}"
      hosts: "{{ repair_result.hosts }}"
      tickets: "{{ repair_result.tickets }}"
      summary: "{{ repair_result.summary }}"
  run_once: true

- name: Show the outcome  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ repair_result.summary }}"
  run_once: true

- name: Fail if a person is needed  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ repair_result.summary[1 if repair_result.breaker else 0] }}"
  run_once: true
  when: repair_result.verdict != 'pass'
