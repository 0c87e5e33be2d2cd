---
galaxy_info:
  author: The npufleet maintainers
  description: Write the HCA allow-list and RoCE path settings
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
