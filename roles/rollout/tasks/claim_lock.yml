---
# A roll, a repair and a burn-in all claim the lock, take it, and give it up. `__rollout_holder` says which this is.
- name: Look for a lock on each host
  npufleet.ascend._host: {step: lock.search}

- name: Choose the lock hosts  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: lock.choose}
  register: __rollout_lock
  run_once: true

- name: Read the lock
  ansible.builtin.import_tasks: ask_lock_hosts.yml

- name: Require that no other run holds the fleet  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: lock.claim, holder: "{{ __rollout_holder }}"}
  run_once: true
