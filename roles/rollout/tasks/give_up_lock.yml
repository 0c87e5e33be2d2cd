---
- name: End the claim to the lock  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: lock.give_up}
  run_once: true

# A lock that stays on a host which is away is outvoted by the others.
- name: Remove the lock
  ansible.builtin.import_tasks: ask_lock_hosts.yml
