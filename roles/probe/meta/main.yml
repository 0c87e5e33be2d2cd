---
galaxy_info:
  author: The npufleet maintainers
  description: Read a host's NPUs, HCAs and transport state in one execution
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
