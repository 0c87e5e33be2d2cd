---
- name: Write the report  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: fleet_report.write}
  register: __fleet_report
  run_once: true

- name: Show the result  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __fleet_report.summary }}"
  run_once: true
