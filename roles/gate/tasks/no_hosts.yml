---
- name: Replace an earlier report, which may say pass
  npufleet.ascend.fleet_gate:
    hosts: []
    report_dir: "{{ __gate_report_dir }}"
  register: gate_result

- name: Publish
  ansible.builtin.import_tasks: publish.yml
