---
galaxy_info:
  author: The npufleet maintainers
  description: Roll a fleet forward by generation, in waves that can be resumed
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
