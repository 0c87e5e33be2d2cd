---
- name: Stop unless the fleet passes  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __gate_headline }}"
  # Ansible works this out even where `when` skips the whole gate.
  run_once: "{{ __gate_is_offline or __gate_to_fail | default([]) | length == 0 }}"
  when: inventory_hostname in __gate_to_fail or (__gate_is_offline and __gate_to_fail | length > 0)
  any_errors_fatal: true
