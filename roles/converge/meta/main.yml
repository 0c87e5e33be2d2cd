---
galaxy_info:
  author: The npufleet maintainers
  description: Apply the device network, ranktable, CDI and transport roles from one probe
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
