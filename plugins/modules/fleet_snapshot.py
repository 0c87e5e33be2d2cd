#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_snapshot
short_description: Internal. Save the facts of a probed fleet
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Writes a snapshot on the controller, for the gate to judge later or elsewhere. The playbook C(collect) calls it.
options:
  hosts:
    description: The hosts. One that this run could not probe is saved with the reason.
    type: list
    elements: str
    required: true
  dest:
    description: The folder on the controller. The file's name follows from the hosts, so parts do not collide.
    type: path
    required: true
  artifact:
    description: Also publish the snapshot, compressed, as a Tower artifact.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Save a snapshot
  npufleet.ascend.fleet_snapshot:
    hosts: "{{ ansible_play_hosts_all }}"
    dest: snapshots
  run_once: true
"""

RETURN = r"""
path:
  description: The snapshot's absolute path. A snapshot of more than 256 MiB is split, and this is then its folder.
  returned: success
  type: str
unprobed:
  description: The hosts that have no facts in it.
  returned: success
  type: list
  elements: str
"""
