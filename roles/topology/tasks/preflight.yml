---
- name: Check the topology's variables  # noqa: run-once[task]
  npufleet.ascend._preflight:
    roles: [topology]
    shared:
      - npufleet_report_dir
      - npufleet_kubeconfig
      - npufleet_kube_context
      - npufleet_slurm_host
      - gate_fleet_size
      - topology_hosts
      - topology_max_missing
      - topology_provider
      - topology_accelerator
      - topology_node_selector
      - topology_slurm_plugin
      - topology_block_sizes
      - topology_install
      - topology_slurm_dir
    own: [topology_timeout]
  register: __topology_run
  run_once: true
