---
- name: End the roll  # noqa: run-once[task]
  run_once: true
  when: not ansible_check_mode
  block:
    # A lock that stays on a host which is away is outvoted by the others.
    - name: Give up the lock
      npufleet.ascend.rollout_lock:
        root: "{{ hostvars[item].npufleet_root | default('/', true) }}"
        replaces: "{{ rollout_plan_result.replaces }}"
      delegate_to: "{{ item }}"
      loop: "{{ rollout_plan_result.lock.lock_hosts | default([]) }}"
      register: __rollout_locks
      ignore_unreachable: true
      ignore_errors: true
      changed_when: false

    - name: Report
      npufleet.ascend.roll_report:
      register: rollout_result

    - name: Publish the outcome as a Tower artifact
      ansible.builtin.set_stats:
        data:
          npufleet_rollout:
            verdict: "{{ rollout_result.verdict }}"
            counts: "{{ rollout_result.counts }}"
            failed_hosts: "{{ rollout_result.failed_hosts }}"
            summary: "{{ rollout_result.summary }}"
        aggregate: false

    - name: Show the outcome
      ansible.builtin.debug:
        msg: "{{ rollout_result.summary }}"

# Only the hosts to blame report a failure, and the play ends for all.
- name: Fail unless every host is at its target  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ rollout_result.blamed[inventory_hostname] }}"
  run_once: "{{ rollout_result.blamed | default({}) | length == 0 }}"
  any_errors_fatal: true
  when: inventory_hostname in rollout_result.blamed | default({})
