---
# Makes this repository an AWX project: its playbooks need it installed under its own name.
collections:
  - source: .
    type: dir
