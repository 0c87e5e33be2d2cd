---
argument_specs:
  main:
    short_description: Discover a fleet's topology, and write it for Slurm, Volcano and Kueue
    description:
      - Builds one graph of fabric tiers and accelerator domains, writes it in each scheduler's format on the
        controller, and installs those that you ask for. Do not use it with C(serial).
      - The result is left in C(topology_result).
    options:
      npufleet_report_dir:
        description: The folder of the files on the controller.
        type: path
        default: npufleet-report
      npufleet_node_name:
        description: The host's name in Kubernetes and Slurm. By default C(set_hostname), else its inventory name or,
          if that is an address, its own host name.
        type: str
      npufleet_kubeconfig:
        description: The kubeconfig on the controller. By default, the C(K8S_AUTH_) variables or the usual file.
        type: path
      npufleet_kube_context:
        description: The context in that kubeconfig.
        type: str
      npufleet_slurm_host:
        description: The inventory host that has Slurm's configuration and runs C(scontrol).
        type: str
      topology_hosts:
        description: The pattern of the whole fleet. A run that lacks one of these hosts has a partial view.
        type: raw
        default: all
      topology_max_missing:
        description: How many hosts, as a number or a share, may be unreadable before the view is partial.
        type: str
        default: "0"
      topology_provider:
        description: Where the fabric tiers come from. V(dra) gives domains alone.
        type: str
        choices: [ascend, infiniband, dra, inventory]
        default: ascend
      topology_accelerator:
        description: Where the domains come from. A map of C(source), which is V(ascend), V(kubernetes-label),
          V(nvidia-smi) or V(none), and C(kubernetes_label.key).
        type: raw
      topology_node_selector:
        description: Labels that a host's Node must have. It narrows the role C(node_labels) too.
        type: dict
        default: {}
      topology_instance:
        description: The host's instance in topograph's annotation of its Node. By default, its name.
        type: str
      topology_region:
        description: The host's region in topograph's annotation of its Node. By default, any.
        type: str
      topology_tiers:
        description: The host's switches, nearest first, where the provider finds none.
        type: list
        elements: str
        default: []
      topology_upper_tiers:
        description: The switches above those that the provider finds, nearest first.
        type: list
        elements: str
        default: []
      topology_domain:
        description: The host's accelerator domain, in place of its super pod.
        type: str
      topology_sub_domain:
        description: The host's part of its domain, in place of its rack.
        type: str
      topology_interfaces:
        description: Patterns of the host's interfaces whose LLDP peers count. By default, those of its HCAs.
        type: list
        elements: str
        default: []
      topology_infiniband_hcas:
        description: Patterns of the compute HCAs' names, to keep storage apart.
        type: list
        elements: str
        default: ["*"]
      topology_infiniband_hosts:
        description: The hosts that run C(ibnetdiscover), one for each fabric. By default, the first that can.
        type: list
        elements: str
        default: []
      topology_infiniband_files:
        description: Saved output of C(ibnetdiscover) on the controller. It stands in for that tool on the hosts
          that have this variable.
        type: list
        elements: str
        default: []
      topology_timeout:
        description: Seconds that one run of C(ibnetdiscover) or C(scontrol) may take.
        type: int
        default: 300
      topology_slurm_plugin:
        description: The form of C(topology.conf), and the default in C(topology.yaml).
        type: str
        choices: [tree, block]
        default: tree
      topology_block_sizes:
        description: Slurm's block sizes. By default they follow from the domains, so that a job of every size fits.
        type: list
        elements: int
        default: []
      topology_install:
        description: What to install. The files go to C(npufleet_slurm_host), and the objects to Kubernetes.
        type: list
        elements: str
        choices: [topology.conf, topology.yaml, gres.conf, volcano, kueue]
        default: []
      topology_slurm_dir:
        description: The folder of Slurm's configuration.
        type: str
        default: /etc/slurm
