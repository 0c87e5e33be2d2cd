---
# What an operator would keep in group_vars.
groups:
  a2:
    npufleet_expect: {generation: A2, npu_count: 8}
    hccn_rails:
      - {subnet: 10.21.0.0/20, gateway: 10.21.0.1, physical_ids: [0, 1, 2, 3]}
      - {subnet: 10.21.16.0/20, gateway: 10.21.16.1, physical_ids: [4, 5, 6, 7]}
    transport_devices: [mlx5_0, mlx5_1]
  storage:
    transport_devices: {link_layer: Ethernet}

hosts:
  duo-01: {product: 310P, faults: {alarm: 3}}
  gen1-02: {product: 910A, addressed: true, faults: {stale_address: 5}}
  a2-03: {product: A2, groups: [a2], hcas: 3, faults: {link_down: [2]}}
  a3-04: {product: A3, super_pod: 7, addressed: true, faults: {chip_off_driver: 9}}
  a5-05: {product: A5, cards: [0, 1, 4, 5], logic_ids: [3, 2, 1, 0], faults: {old_ranktable: true}}
  store-06: {hcas: 2, groups: [storage], faults: {hca_down: mlx5_1}}

# The rules that must name the faults above.
found:
  duo-01: npu-health
  gen1-02: hccn-file-live
  a2-03: link-down
  a3-04: npu-not-in-driver
  a5-05: ranktable-generation
  store-06: rdma-port-down

# Planted after the first converge, with the rules that must name them.
drift:
  a2-03:
    faults:
      hccn_tool: -i 6 -ip -s address 10.20.6.14 netmask 255.255.255.0
      edited: [/etc/npufleet/transport.env, "MC_TE_FILTERS=mlx5_0,mlx5_1", MC_TE_FILTERS=mlx5_2]
    found: [hccn-drift, hccn-duplicate-address, transport-drift]
  a3-04:
    faults: {}
    found: [cdi-stale]
