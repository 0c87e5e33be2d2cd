---
- name: Ask the lock hosts
  ansible.builtin.import_role:
    name: npufleet.ascend.rollout
    tasks_from: lock.yml
  vars:
    __rollout_asked:
      lock: "{{ __burn_in_new_lock | default(none) }}"
      replaces: "{{ __burn_in_old_locks | default([]) }}"
