# Written by npufleet.ascend.adopt, format 1. Edit it freely: a later adopt writes to adopted.new.
# It declares what most like hosts had. Give it with -i, beside the inventory that names the hosts.

# NPUs reach jobs through their device nodes.
all:
  vars:
    # The gate fails a host that lacks any of this.
    npufleet_expect:
      generation: A2
      chip: 910B3
      npu_count: 2
      driver_version: 24.1.rc3
      firmware_version: 7.5.0.1.129
      device_fabric: true
      hcas: [mlx5_0, mlx5_1]
    # A port has the subnet's address number offset + index * step + its place in physical_ids.
    hccn_rails:
      - {subnet: 10.0.0.0/22, prefix_length: 24, gateway: 10.0.0.1, physical_ids: [0], offset: 10}
      - {subnet: 10.1.0.0/22, prefix_length: 24, gateway: 10.1.0.1, physical_ids: [1], offset: 10}
    # A host's index follows from its own numbers alone, or else is its hccn_host_index.
    hccn_index_rule: {weights: [256, 1]}
