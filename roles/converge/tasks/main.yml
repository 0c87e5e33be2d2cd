---
- name: Probe once for all roles
  ansible.builtin.import_tasks: ../../probe/tasks/attempt.yml
  vars:
    __probe_purpose: change

- name: Plan for each host, and check the device network before any is touched  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: converge.plan, allowed: "{{ __converge_tagged | default(omit) }}"}
  register: __converge_plan
  run_once: true

- name: Apply the roles  # noqa: run-once[task]
  npufleet.ascend._host: {step: converge.apply, is_planned: "{{ __converge_plan is not skipped }}"}
  # Skipping a task costs each host a process.
  run_once: "{{ not __converge_plan.is_due | default(true) }}"
  when: __converge_plan.is_due | default(true)
