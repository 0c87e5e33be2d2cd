---
- name: Replace an earlier report, which may say pass
  npufleet.ascend.fleet_gate:
    hosts: []
    report_dir: "{{ npufleet_report_dir | default('', true) | string | trim or 'npufleet-report' }}"
  register: gate_result

- name: Publish
  ansible.builtin.import_tasks: publish.yml
  vars:
    __gate_folder_url: "{{ gate_report_url | default('', true) | string | trim }}"
