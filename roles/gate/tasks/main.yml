---
- name: Observe the hosts
  ansible.builtin.import_tasks: observe.yml
  when: gate_snapshots | length == 0

- name: Read the settings alone, for snapshots
  ansible.builtin.include_role:
    name: npufleet.ascend.probe
    tasks_from: settings.yml
  when: gate_snapshots | length > 0

- name: Test the fabric
  ansible.builtin.include_tasks: ping.yml
  when: gate_ping | bool and gate_snapshots | length == 0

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
  run_once: true

- name: Stop unless the fleet passes
  ansible.builtin.fail:
    msg: "{{ gate_result.headline }}"
  when:
    - gate_enforce | bool
    - inventory_hostname in __gate_to_fail
  any_errors_fatal: true
