---
galaxy_info:
  author: The npufleet maintainers
  description: Take sick hosts and chips out, repair them, and put them back
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
