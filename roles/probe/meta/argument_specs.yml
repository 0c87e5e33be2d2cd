---
argument_specs:
  main:
    short_description: Read a host's NPUs, HCAs and transport state in one execution
    description:
      - Sets the facts C(npufleet_npu), C(npufleet_rdma) and C(npufleet_host), and the variable C(probe_node). It
        writes nothing.
    options:
      npufleet_root:
        description: Where the host's file system is mounted. Shared by every role.
        type: str
        default: /
      npufleet_ignore_variables:
        description: Names that look like a mistyped variable of this collection, and are not. Shared by every role.
        type: list
        elements: str
        default: []
      probe_source:
        description: How to read the NPUs. V(auto) uses DCMI, and npu-smi where the library is missing or unusable.
        type: str
        choices: [auto, dcmi, npu-smi]
        default: auto
      probe_timeout:
        description: Seconds that one call of a tool or library may take, with its retries when it is busy.
        type: float
        default: 15
      probe_concurrency:
        description: How many tool calls may run at once on a host.
        type: int
        default: 8
      probe_health:
        description: Also read the signs of failing hardware, such as memory errors, lost lanes and link flaps, and the
          host's logs and settings. Without them the probe is quicker, and the rules that need them are listed as left out.
        type: bool
        default: true
      probe_query_tls:
        description: Read every port's TLS switch, although the query writes C(tls_enable_N) to C(/etc/hccn.conf).
        type: bool
        default: false
      probe_use_targets:
        description: Lay the C(settings) of the generation's entry in C(rollout_targets) over the host's variables, as
          a roll does. With it, C(gate) and C(converge) agree with a fleet that has been rolled.
        type: bool
        default: false
