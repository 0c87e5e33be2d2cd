---
# The default lock hosts follow from the inventory, which may have changed since a lock was taken.
- name: Look for a lock on each host
  npufleet.ascend.rollout_lock:
    root: "{{ npufleet_root | default('/', true) }}"
  register: __rollout_found
  ignore_unreachable: true
  failed_when: false
  when: rollout_lock_hosts | default('', true) | string | trim(' ,[]') == ''

- name: Choose the lock hosts  # noqa: run-once[task]
  npufleet.ascend._lock_hosts:
  register: __rollout_keepers
  run_once: true

- name: Read the lock
  ansible.builtin.import_tasks: lock.yml
  vars:
    __rollout_asked: {replaces: []}
