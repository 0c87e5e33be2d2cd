---
- name: Probe afresh
  ansible.builtin.import_role:
    name: npufleet.ascend.probe
    tasks_from: attempt.yml

- name: Judge the fleet  # noqa: run-once[task]
  npufleet.ascend.fleet_gate:
    hosts: "{{ ansible_play_hosts_all }}"
    report_dir: "{{ __gate_report_dir }}"
  register: gate_result
  run_once: true

- name: Show the verdict  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ gate_result.summary }}"
  run_once: true

- name: Stop unless the fleet passes
  ansible.builtin.fail:
    msg: "{{ gate_result.headline }}"
  when:
    - gate_enforce | bool
    - inventory_hostname in gate_result.to_fail
  any_errors_fatal: true
