---
- name: Run the site's checks and the pings  # noqa: run-once[task]
  ansible.builtin.include_role: {name: npufleet.ascend.gate, tasks_from: on_request.yml}
  # Skipping a task costs each host a process. Ansible works this out even where `when` skips the whole gate.
  run_once: "{{ __gate.is_offline | default(true) or not __gate.has_requests }}"
  when: __gate.has_requests and not __gate.is_offline

- name: Judge the fleet  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: gate.judge}
  register: gate_result
  run_once: true

- name: Show the verdict  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ gate_result.summary }}"
  run_once: true
