---
kubernetes: [npufleet-labels, npufleet-drain]
hosts:
  a2-02: {product: A2, cards: [0], addressed: true}
  a3-03: {product: A3, cards: [0], addressed: true, super_pod: 1}
  a3-04: {product: A3, cards: [0], addressed: true, super_pod: 1}
  a3-05: {product: A3, cards: [0], addressed: true, super_pod: 1}
  a5-06: {product: A5, cards: [0], super_pod: 1, faults: {old_ranktable: true}}
