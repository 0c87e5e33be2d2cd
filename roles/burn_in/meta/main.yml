---
galaxy_info:
  author: The npufleet maintainers
  description: Load idle Ascend and RDMA hosts, and name the slow part
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
