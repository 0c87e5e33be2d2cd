---
galaxy_info:
  author: The npufleet maintainers
  description: Judge a fleet of Ascend and RDMA hosts, and report
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
