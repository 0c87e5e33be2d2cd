---
- name: Check the roll's variables  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: roll.check}
  register: __rollout
  run_once: true

- name: Probe with the targets' settings
  ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}
  vars:
    __probe_purpose: roll

- name: Read the journal
  npufleet.ascend._host: {step: roll.read_journal}

- name: Find the lock
  ansible.builtin.import_tasks: claim_lock.yml
  vars:
    __rollout_holder: roll

- name: Plan the roll  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: roll.plan, begins: "{{ __rollout_begins | default(false) | bool and not ansible_check_mode }}"}
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: rollout_plan_result
  run_once: true

- name: Show the plan  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ rollout_plan_result.summary }}"
  run_once: true
