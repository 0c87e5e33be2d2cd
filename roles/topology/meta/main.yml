---
galaxy_info:
  author: The npufleet maintainers
  description: Discover a fleet's topology, and write it for Slurm, Volcano and Kueue
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
