---
slurm: [a3-01, a3-02, a3-03]
hosts:
  a3-01: {product: A3, cards: [0], addressed: true, super_pod: 1}
  a3-02: {product: A3, cards: [0], addressed: true, super_pod: 2}
  a3-03: {product: A3, cards: [0], addressed: true, super_pod: 2}
  head: {}
