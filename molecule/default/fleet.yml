---
hosts:
  duo: {product: 310P, cards: [0]}
  a2: {product: A2, cards: [1, 2, 5, 6], logic_ids: [3, 2, 1, 0], addressed: true, number: 1, faults: {old_ranktable: true}}
  a3: {product: A3, super_pod: 1, addressed: true, number: 2}
  a5: {product: A5, cards: [4, 5, 6, 7], logic_ids: [1, 0, 3, 2], rootinfo: true, number: 5}
