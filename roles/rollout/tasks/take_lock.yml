---
- name: Set the lock
  ansible.builtin.import_tasks: ask_lock_hosts.yml

- name: Require that no other run was quicker  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: lock.confirm}
  run_once: true
