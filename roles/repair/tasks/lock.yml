---
- name: Ask the lock hosts
  ansible.builtin.import_role:
    name: npufleet.ascend.rollout
    tasks_from: lock.yml
  vars:
    __rollout_asked:
      hosts: "{{ __repair_run.lock_hosts }}"
      lock: "{{ __repair_new_lock | default(none) }}"
      replaces: "{{ __repair_old_locks | default([]) }}"
