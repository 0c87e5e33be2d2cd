---
kubernetes: [npufleet-labels, npufleet-topology]
hosts:
  a2-01: {product: A2, cards: [0, 1], addressed: true, rack: r1-, hcas: 1, lldp: {ens0: r1-storage, eno1: office}}
  a3-02: {product: A3, cards: [0], addressed: true, super_pod: 4, rack: r2-}
  a3-03: {product: A3, cards: [0], addressed: true, super_pod: 4, rack: r2-}
  a5-04: {product: A5, cards: [0], super_pod: 1, chassis: 2}
