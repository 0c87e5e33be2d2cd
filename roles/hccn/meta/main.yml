---
galaxy_info:
  author: The npufleet maintainers
  description: Configure the RoCE ports of Ascend NPUs
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
