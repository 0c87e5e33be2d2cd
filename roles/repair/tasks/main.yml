---
- name: Check the gate's variables
  ansible.builtin.import_role: {name: npufleet.ascend.gate, tasks_from: preflight.yml}
  vars:
    __gate_needs_hosts: true

- name: Check the repair's variables  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: repair.check, mode: "{{ __repair_mode | default('repair') }}"}
  register: __repair
  run_once: true

- name: Require that no other run holds the fleet
  ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: claim_lock.yml}
  vars:
    __rollout_holder: repair

- name: Work under the lock
  block:
    - name: Take the lock
      ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: take_lock.yml}

    - name: Read the breaker, or reset it
      ansible.builtin.import_tasks: breaker.yml
      vars:
        __repair_keepers: "{{ __repair.lock_hosts }}"

    - name: Note the breaker  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: repair.begin}
      register: __repair_next
      run_once: true

    - name: Gate and act, round after round
      ansible.builtin.import_tasks: round.yml

    - name: Report  # noqa: run-once[task]
      npufleet.ascend._fleet: {step: repair.report}
      register: repair_result
      run_once: true
  always:
    - name: Give up the lock
      ansible.builtin.import_role: {name: npufleet.ascend.rollout, tasks_from: give_up_lock.yml}

- name: Notify
  ansible.builtin.import_tasks: ../../gate/tasks/notify.yml

- name: Show the outcome  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ repair_result.summary }}"
  run_once: true

- name: Fail if a person is needed
  ansible.builtin.import_tasks: ../../gate/tasks/enforce.yml
