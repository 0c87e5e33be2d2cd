---
galaxy_info:
  author: The npufleet maintainers
  description: Name the culprit of a dead or hung job
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
