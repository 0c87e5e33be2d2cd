---
- name: Run the site's checks and the pings  # noqa: run-once[task]
  ansible.builtin.include_tasks: on_request.yml
  # Skipping a task costs each host a process.
  run_once: "{{ __gate_is_offline or not __gate_run.requested | default(true) }}"
  when: not __gate_is_offline and (__gate_has_checks or __gate_pings)

- name: Judge the fleet  # noqa: run-once[task]
  npufleet.ascend.fleet_gate:
    hosts: "{{ ansible_play_hosts_all }}"
    report_dir: "{{ __gate_run.settings.npufleet_report_dir }}"
    snapshots: "{{ __gate_run.settings.gate_snapshots }}"
    max_failed: "{{ __gate_run.settings.gate_max_failed }}"
    fleet_size: "{{ __gate_run.settings.gate_fleet_size | default(omit, true) }}"
    history: "{{ __gate_run.history }}"
    history_days: "{{ __gate_run.settings.gate_history_days }}"
    close: "{{ __gate_run.settings.gate_close }}"
    close_reason: "{{ __gate_run.settings.gate_close_reason | default(omit, true) }}"
    log: "{{ __gate_run.settings.gate_log | default(omit, true) }}"
    declared: "{{ __gate_run.declared | default(omit, true) }}"
    burn_in: "{{ __gate_burn_in | default(omit, true) }}"
  register: gate_result
  run_once: true

- name: Publish
  ansible.builtin.import_tasks: publish.yml

- name: Show the verdict  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __gate_summary }}"
  run_once: true

- name: Note the hosts to fail, and forget what only this gate may judge  # noqa: run-once[task]
  ansible.builtin.set_fact:
    # Apart from the result, which is as long as the fleet and which each host would otherwise walk.
    __gate_to_fail: "{{ gate_result.to_fail if __gate_run.settings.gate_enforce else [] }}"
    __gate_headline: "{{ gate_result.headline }}"
    __gate_converge_failures: []
    __gate_burn_in: null
    __gate_checks: null
    __gate_pinged: {}
  run_once: true
