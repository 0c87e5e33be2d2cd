---
topology_hosts: all
topology_max_missing: "0"
topology_provider: ascend
topology_node_selector: {}
topology_tiers: []
topology_upper_tiers: []
topology_interfaces: []
topology_infiniband_hcas: ["*"]
topology_infiniband_hosts: []
topology_infiniband_files: []
topology_timeout: 300
topology_slurm_plugin: tree
topology_block_sizes: []
topology_install: []
topology_slurm_dir: /etc/slurm
