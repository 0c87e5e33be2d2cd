---
kubernetes: [npufleet-labels, npufleet-drain]
slurm: [n01, n02, n03, n04]
hosts:
  n01: {product: A2, cards: [0], addressed: true, faults: {slow_port: 0}}
  n02: {product: A2, cards: [0], addressed: true, faults: {alarm: 0}}
  n03: {product: A2, cards: [0], addressed: true, faults: {broken_chip: 0}}
  n04: {product: A2, cards: [0], addressed: true}
  head: {}
