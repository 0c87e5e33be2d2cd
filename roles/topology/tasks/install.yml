---
- name: Install Slurm's files  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: topology.install_slurm}
  delegate_to: "{{ __topology.slurm_host | default(inventory_hostname, true) }}"
  run_once: true

- name: Install the objects of Volcano and Kueue  # noqa: run-once[task]
  npufleet.ascend._fleet: {step: topology.install_objects}
  run_once: true
