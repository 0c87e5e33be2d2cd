---
ranktable_quarantine: false
ranktable_jobs: []
ranktable_verify: []
