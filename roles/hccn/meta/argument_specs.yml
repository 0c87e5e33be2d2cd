---
argument_specs:
  main:
    short_description: Configure the RoCE ports of Ascend NPUs
    description:
      - Checks the whole fleet's plan, then sets what differs on each host. With nothing declared, it only checks.
      - It also reads ascend-deployer's C(deviceip), C(detectip), C(gateways), C(netmask), C(bitmap), C(dscp_tc) and
        C(common_network).
    options:
      hccn_ports:
        description: One host's ports. These values win over those of the rails and of O(hccn_defaults).
        type: list
        elements: dict
        default: []
        options:
          physical_id:
            description: The chip, as in C(/dev/davinciN).
            type: int
            required: true
          address:
            description: IPv4 address with its prefix or netmask.
            type: str
          gateway:
            description: IPv4 gateway, within the subnet.
            type: str
          netdetect:
            description: IPv4 address that the port's health check probes.
            type: str
          ipv6_address:
            description: IPv6 address with its prefix.
            type: str
          ipv6_gateway:
            description: IPv6 gateway, within the subnet.
            type: str
          ipv6_netdetect:
            description: IPv6 address that the port's health check probes.
            type: str
          mtu: &mtu
            description: From 1280 to 9702. A smaller one is accepted only if the port already has it.
            type: int
          tls: &tls
            description: The TLS switch. The chip needs a certificate.
            type: bool
          pfc: &pfc
            description: The priorities, from 0 to 7, that have flow control.
            type: list
            elements: int
          dscp_to_tc: &dscp_to_tc
            description: Traffic class (0 to 3) by DSCP value (0 to 63).
            type: dict
          policy_routes: &policy_routes
            description: Give the address its own rule and routing table. On by default on 910A and A3.
            type: bool
          routed_networks: &routed_networks
            description: The networks that this table reaches through the gateway. By default, V(0.0.0.0/0).
            type: list
            elements: str
          subnet_route: &subnet_route
            description: Whether this table also routes the port's own subnet. It does by default.
            type: bool
      hccn_defaults:
        description: Values for every port of the host.
        type: dict
        default: {}
        options:
          mtu: *mtu
          tls: *tls
          pfc: *pfc
          dscp_to_tc: *dscp_to_tc
          policy_routes: *policy_routes
          routed_networks: *routed_networks
          subnet_route: *subnet_route
      hccn_rails:
        description:
          - One subnet per rail. A port's address is the subnet's number C(offset + index * step + slot), where
            C(index) is O(hccn_host_index), and C(slot) the port's place in C(physical_ids).
        type: list
        elements: dict
        default: []
        options:
          subnet:
            description: An IPv4 or IPv6 network.
            type: str
            required: true
          gateway:
            description: The rail's gateway.
            type: str
          netdetect:
            description: The address that the ports' health checks probe.
            type: str
          physical_ids:
            description: The chips on this rail. By default, the one whose id is the rail's position in the list.
            type: list
            elements: int
          offset:
            description: The addresses to leave free at the start of the subnet.
            type: int
            default: 10
          step:
            description: The distance from one host's addresses to the next one's. By default, the rail's number of ports.
            type: int
          prefix_length:
            description: Splits the subnet, as for each rack. The gateway, and a netdetect that equals it, keep their place in each part.
            type: int
          policy_routes: *policy_routes
      hccn_host_index:
        description: The host's place on every rail. By default, the number that its inventory name ends in.
        type: int
      hccn_index_rule:
        description: Gives the index of a host without O(hccn_host_index) from the numbers in its name or address.
        type: dict
        options:
          source:
            description: Where the numbers are. By default, in the inventory name.
            type: str
            choices: [inventory_hostname, ansible_host]
          weights:
            description: The index is the sum of the last numbers, each times its weight. With V([]), each host needs its own index.
            type: list
            elements: int
          block_size:
            description: The hosts are in blocks of this size by their last number, as in racks.
            type: int
          block_start:
            description: The last number of a host that starts a block. By default, V(0).
            type: int
          block_gap:
            description: The indexes to leave free after each block.
            type: int
      hccn_allow_partial:
        description: Accept addresses for only some of a host's NPUs.
        type: bool
        default: false
      hccn_allow_split:
        description: Move this host to a new subnet although another host of the old one cannot follow in this run.
        type: bool
        default: false
      hccn_mend_file:
        description: Replace the values in C(/etc/hccn.conf) that are not declared by the live ones.
        type: bool
        default: false
      hccn_allow_busy:
        description: Change a port although a process is using its NPU.
        type: bool
        default: false
