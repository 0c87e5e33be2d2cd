---
galaxy_info:
  author: The npufleet maintainers
  description: Label Kubernetes Nodes with their hardware, topology and verdict
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
