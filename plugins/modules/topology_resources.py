#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: topology_resources
short_description: Internal. Install the topology for Slurm, Volcano or Kueue
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Applies the objects that M(npufleet.ascend.fleet_topology) wrote, and deletes those of ours that are gone from them.
  - For Slurm, delegate it to C(npufleet_slurm_host). It fits the files of C(topology_install) to Slurm's own nodes, in
    O(folder) too, and installs them with M(npufleet.ascend.slurm_files).
requirements:
  - kubernetes, for Volcano and Kueue
  - ClusterShell, for Slurm
options:
  folder:
    description: The folder of that module's files.
    type: path
    required: true
  scheduler:
    description: Whose files or objects to install.
    type: str
    required: true
    choices: [slurm, volcano, kueue]
  timeout:
    description: Seconds that one run of C(scontrol) may take.
    type: int
    default: 300
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Install the topology for Slurm, Volcano or Kueue
  npufleet.ascend.topology_resources:
    folder: "{{ topology_result.folder }}"
    scheduler: volcano
  run_once: true
"""

RETURN = r"""
"""
