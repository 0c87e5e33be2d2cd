---
- name: Run the site's checks and the pings  # noqa: run-once[task]
  ansible.builtin.include_tasks: on_request.yml
  run_once: "{{ __gate_is_offline }}"
  when: not __gate_is_offline and (__gate_has_checks or gate_ping | bool)

- name: Judge the fleet  # noqa: run-once[task]
  npufleet.ascend.fleet_gate:
    hosts: "{{ ansible_play_hosts_all }}"
    report_dir: "{{ __gate_report_dir }}"
    snapshots: "{{ gate_snapshots or [] }}"
    snapshot_max_age: "{{ gate_snapshot_max_age }}"
    baseline: "{{ gate_baseline or [] }}"
    cabling_plan: "{{ gate_cabling_plan | default(omit, true) }}"
    codes: "{{ gate_codes or [] }}"
    max_failed: "{{ gate_max_failed or 0 }}"
    fleet_size: "{{ gate_fleet_size | default(omit, true) }}"
  register: gate_result
  run_once: true

- name: Publish
  ansible.builtin.import_tasks: publish.yml

- name: Show the verdict  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ gate_result.summary }}"
  run_once: true

# Apart from the result, which is as long as the fleet and which each host would otherwise walk.
- name: Note the hosts to fail  # noqa: run-once[task]
  ansible.builtin.set_fact:
    __gate_to_fail: "{{ gate_result.to_fail }}"
    __gate_headline: "{{ gate_result.headline }}"
  run_once: true

- name: Stop unless the fleet passes  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: "{{ __gate_headline }}"
  # Ansible works this out even where `when` skips the whole gate.
  run_once: "{{ __gate_is_offline or not gate_enforce | bool or __gate_to_fail | default([]) | length == 0 }}"
  when:
    - gate_enforce | bool
    - inventory_hostname in __gate_to_fail or (__gate_is_offline and __gate_to_fail | length > 0)
  any_errors_fatal: true
