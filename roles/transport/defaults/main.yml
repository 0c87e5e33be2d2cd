---
transport_quarantine: false
transport_matrix: true
transport_use_tent: false
transport_path_diversity: true
