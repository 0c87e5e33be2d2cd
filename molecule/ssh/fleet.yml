---
hosts:
  gen1-01: {product: 910A, cards: [0, 1, 2, 3]}
  a2-02: {product: A2, hcas: 3, runtimes: {dockerd: 26.1.4}, faults: {missing: /etc/hccn.conf}}
  a3-03: {product: A3, super_pod: 4, hcas: 2, runtimes: {containerd: 1.7.20}, faults: {hccn_line: "tcbw_0=0,100"}}
  a5-04: {product: A5, hcas: 2, faults: {old_ranktable: true}}
  store-05: {hcas: 2, ucx: {version: 1.22.0}}
