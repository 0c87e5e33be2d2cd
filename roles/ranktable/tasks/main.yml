---
- name: Probe
  ansible.builtin.import_role: {name: npufleet.ascend.probe}
  vars:
    __probe_purpose: change

- name: Judge the host's ranktable, and move a bad one aside
  npufleet.ascend._host: {step: converge.apply_one, role: ranktable}

- name: Write the jobs' ranktables  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: ranktable.write_jobs}
  run_once: true
