---
# What an operator would keep in group_vars.
groups:
  all:
    rollout_drain: none
    rollout_lock_hosts: [a2-01]
    repair_max_unavailable: 5
    burn_in_tests: [ports]
    burn_in_seconds: 1
  a2:
    npufleet_expect: {generation: A2, npu_count: 2, device_fabric: true}
    gate_cabling_plan: cables.csv
    hccn_rails:
      - {subnet: 10.20.0.0/24}
      - {subnet: 10.20.1.0/24}

hosts:
  a2-01: {product: A2, cards: [0, 1], addressed: true, groups: [a2], faults: {alarm: 1}}
  a2-02: {product: A2, cards: [0, 1], addressed: true, groups: [a2]}
  a2-03: {product: A2, cards: [0, 1], addressed: true, groups: [a2], faults: {stale_address: 1}}
  a5-04: {product: A5, cards: [0], faults: {old_ranktable: true}}
  store-05: {hcas: 1}

cables: |
  host,npu,switch,port
  a2-01,0,leaf-0,400GE1/0/1
  a2-01,1,leaf-1,400GE1/0/1
  a2-02,0,leaf-0,400GE1/0/2
  a2-02,1,leaf-1,400GE1/0/2
  a2-03,0,leaf-0,400GE1/0/3
  a2-03,1,leaf-1,400GE1/0/3

# The rules that must name the faults above, and the link that drops under the demo's job.
found:
  a2-01: npu-health
  a2-02: link-down
  a2-03: hccn-file-live
  a5-04: ranktable-generation
