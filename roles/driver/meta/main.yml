---
galaxy_info:
  author: The npufleet maintainers
  description: Install the NPU driver and firmware from the vendor's packages
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
