---
- name: Check the variables
  ansible.builtin.import_tasks: preflight.yml

- name: End if an earlier job has collected all that is needed
  ansible.builtin.meta: end_play
  when: __gate.is_collected

- name: Probe afresh
  ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}

- name: Run the site's checks and the pings  # noqa: run-once[task]
  ansible.builtin.include_tasks: on_request.yml
  run_once: "{{ not __gate.has_requests | default(false) }}"
  when: __gate.has_requests

- name: Save the snapshot  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: gate.save_snapshot}
  register: __gate_snapshot
  run_once: true

- name: Say where it is  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __gate_snapshot.summary }}"
  run_once: true
