---
# The next task stops the roll unless a lock host answers with this roll's lock, and no other roll is alive.
- name: Take or confirm the lock  # noqa: run-once[task]
  npufleet.ascend.rollout_lock:
    root: "{{ hostvars[item].npufleet_root | default('/', true) }}"
    lock: "{{ rollout_plan_result.lock }}"
    replaces: "{{ rollout_plan_result.replaces }}"
  delegate_to: "{{ item }}"
  loop: "{{ rollout_plan_result.lock.lock_hosts }}"
  register: __rollout_locks
  run_once: true
  ignore_unreachable: true
  # Without this, a task that runs once ends the play when a host is unreachable, even if that is ignored.
  ignore_errors: true
  failed_when: false
  # The lock is gone when the run ends, so it is no change to a host.
  changed_when: false

- name: Admit the wave  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: admit
    locks: "{{ __rollout_locks.results }}"
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_wave
  run_once: true

- name: Take the admitted hosts through their turn
  ansible.builtin.include_tasks: turn.yml
  vars:
    __probe_for_roll: true
  when: inventory_hostname in __rollout_wave.admitted

- name: Settle the wave, and put the reason on each failed host  # noqa: run-once[task]
  npufleet.ascend.roll_wave:
    step: settle
  delegate_to: "{{ __rollout_scheduler_host }}"
  register: __rollout_settled
  run_once: true

- name: Roll the hosts for which there was no room
  ansible.builtin.include_tasks: wave.yml
  when: inventory_hostname in __rollout_wave.deferred
