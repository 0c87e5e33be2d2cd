---
- name: Run the site's own checks
  ansible.builtin.import_tasks: checks.yml

- name: Plan the pings  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: site.plan_fabric}
  run_once: true

- name: Ping from each NPU  # noqa: ignore-errors
  npufleet.ascend._host: {step: site.ping}
  ignore_errors: true
