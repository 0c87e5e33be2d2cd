---
argument_specs:
  main:
    short_description: Label Kubernetes Nodes with their hardware, topology and verdict
    description:
      - Labels the play's hosts in one call. Tiers and domains, and the verdict, are set where the roles C(topology)
        and C(gate) ran earlier in the play, and otherwise stay.
      - C(node_labels_extra) maps a site's own keys to values. It is read after the probe, so its templates may use
        facts.
      - Some variables of the role C(topology) set the access to Kubernetes and the matching of Nodes. The role's README
        lists them.
    options:
      node_labels_target:
        description: V(api) writes the Nodes. V(nfd) writes files for Node Feature Discovery on each host.
        type: str
        choices: [api, nfd, none]
        default: api
      node_labels_presets:
        description: Sets of keys. The first two rename tiers and domains, and the third adds the vendor's.
        type: list
        elements: str
        choices: [topograph, topograph-0.5, mindcluster]
        default: []
      node_labels_keys:
        description: Keys by the label's name, such as V(tier_0) or V(npu_count). An empty key turns a label off.
        type: dict
        default: {}
      node_labels_force:
        description: Take over a label that another owner has set to another value.
        type: bool
        default: false
      node_labels_taint:
        description: Taint the Nodes that fail the gate with C(npufleet.io/gate-failed:NoSchedule). False removes it.
          If it is unset, a taint stays until its Node passes.
        type: bool
      node_labels_max_tainted:
        description:
          - A number, or a share of the run's Nodes. If more would be tainted in all, no taint is added.
          - It must be the same on all hosts.
        type: str
        default: 10%
      node_labels_forget:
        description:
          - Rules whose earlier block ends although this run does not check them. The gate closes their incidents.
          - V(unrecorded) stands for a block whose rules the Node does not name.
        type: list
        elements: str
        default: []
      node_labels_pass_hours:
        description: With V(nfd), the hours after which a pass ends unless a run renews it. By default it does not end.
        type: int
