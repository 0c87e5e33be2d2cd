---
- name: Run the site's own checks
  ansible.builtin.import_tasks: checks.yml

- name: Plan the pings  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: site.plan_fabric}
  register: __gate_fabric
  run_once: true

- name: Ping from each NPU  # noqa: run-once[task] ignore-errors
  npufleet.ascend._host: {step: site.ping}
  # Skipping a task costs each host a process.
  run_once: "{{ not __gate_fabric.has_pings | default(false) }}"
  ignore_errors: true
