---
- name: Write the report  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: fleet_report.write}
  register: fleet_report_result
  run_once: true

- name: Show the result  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ fleet_report_result.summary }}"
  run_once: true
