---
node_labels_target: api
node_labels_presets: []
node_labels_keys: {}
node_labels_force: false
node_labels_max_tainted: 10%
node_labels_forget: []
node_labels_extra: {}
