---
# For a role in a user's play. Our own playbooks leave this to their last play.
- name: Find the hosts to fail  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: ending.enforce, is_ours: "{{ __npufleet_playbook is defined }}"}
  register: __gate_failing
  run_once: true

- name: Stop unless the fleet passes  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __gate_failing.hosts[inventory_hostname] | default('Nothing was judged, because `when` is false for the first host of the play') }}"
  run_once: "{{ __gate_failing.hosts | default(none) == {} }}"
  when: inventory_hostname in __gate_failing.hosts | default([inventory_hostname])
  any_errors_fatal: true
