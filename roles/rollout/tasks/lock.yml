---
# With no lock and nothing to replace, it only reads.
# One lock host that answers is enough, and the next task refuses if there is none.
- name: Ask the lock hosts  # noqa: run-once[task]
  npufleet.ascend.rollout_lock:
    root: "{{ hostvars[item].npufleet_root | default('/', true) }}"
    lock: "{{ __rollout_asked.lock | default(omit, true) }}"
    replaces: "{{ __rollout_asked.replaces }}"
  delegate_to: "{{ item }}"
  loop: "{{ __rollout_keepers.hosts }}"
  register: __rollout_locks
  run_once: true
  ignore_unreachable: true
  # Without this, a task that runs once ends the play when a host is unreachable, even if that is ignored.
  ignore_errors: true
  failed_when: false
  # The lock is gone when the run ends, so it is no change to a host.
  changed_when: false
