---
- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe, tasks_from: attempt.yml}

- name: Apply
  ansible.builtin.import_tasks: apply.yml

- name: Require that no pass is stale  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: labels.require_fresh}
  run_once: true
