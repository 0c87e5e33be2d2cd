---
argument_specs:
  main:
    short_description: Write the HCA allow-list and RoCE path settings
    description:
      - Turns one allow-list into the settings of Mooncake, UCX, NCCL and HCCL, in C(/etc/npufleet), in C(ucx.conf)
        and in the CDI spec of the kind C(npufleet.io/rdma).
    options:
      transport_devices:
        description:
          - Exact HCA names, with or without C(:PORT); V(all); or a selector with any of C(link_layer),
            C(min_rate_gbps), C(subnet) and C(near_npu).
          - Unset, the host's existing filter counts, else every HCA. An empty list leaves existing filters alone.
        type: raw
      transport_quarantine:
        description: Rename a file that someone else wrote under one of our names, and write ours in its place.
        type: bool
        default: false
      transport_matrix:
        description: Give Mooncake a NIC priority matrix by NUMA node. It then ignores a job's own, narrower filter.
        type: bool
        default: true
      transport_use_tent:
        description: Set C(MC_USE_TENT=1). With V(false) the variable is not set at all.
        type: bool
        default: false
      transport_tent_file:
        description: The site's TENT file, whose other keys are copied. By default, the one that C(MC_TENT_CONF) names.
        type: str
      transport_ucx_prefix:
        description: Where UCX is installed. By default, the first usual place that has C(bin/ucx_info), if any has.
        type: str
      transport_path_diversity:
        description: Write UCX's path settings and HCCL's source ports.
        type: bool
        default: true
      transport_source_ports:
        description:
          - HCCL's source ports, and so its queue pairs, per connection. From 0 to 32; keep it equal on peers.
          - By default 0 where the site has its own port file, else its C(HCCL_RDMA_QPS_PER_CONNECTION), else 4.
        type: int
      transport_hccl_interface:
        description:
          - The host interface on which HCCL's ranks meet.
          - By default the site's C(HCCL_SOCKET_IFNAME), else the first listed HCA's netdev, else the default route's.
          - The CDI spec has it only where this variable is set, since a container on a bridge lacks the interface.
        type: str
      transport_hccl_traffic_class:
        description: Four times the DSCP value. By default the site's C(HCCL_RDMA_TC), else 132.
        type: int
      transport_hccl_service_level:
        description: The priority that has flow control. By default the site's C(HCCL_RDMA_SL), else 4.
        type: int
      transport_hccl_base_port:
        description:
          - The first of HCCL's 32 host ports. By default the site's C(HCCL_IF_BASE_PORT), else none.
          - Without one, HCCL looks for a free port from 60000 to 60031. With one, a second job may fail to bind.
        type: int
