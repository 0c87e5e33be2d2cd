---
diagnose_logs: []
