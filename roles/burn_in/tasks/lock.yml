---
# Without options it only reads. One lock host that answers is enough, and the next task refuses if there is none.
- name: Ask the lock hosts  # noqa: run-once[task]
  npufleet.ascend.rollout_lock:
    root: "{{ hostvars[item].npufleet_root | default('/', true) }}"
    lock: "{{ __burn_in_new_lock | default(omit) }}"
    replaces: "{{ __burn_in_old_locks | default([]) }}"
  delegate_to: "{{ item }}"
  loop: "{{ __burn_in_lock_hosts }}"
  register: __burn_in_locks
  run_once: true
  ignore_unreachable: true
  # Without this, a task that runs once ends the play when a host is unreachable, even if that is ignored.
  ignore_errors: true
  failed_when: false
