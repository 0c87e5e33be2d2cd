#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_labels
short_description: Internal. Label the Nodes of a probed fleet in one call
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - The role P(npufleet.ascend.node_labels#role) calls it, and each host's variables are its settings.
  - In check mode the server judges each write as a dry run.
requirements:
  - kubernetes, with the API
options:
  hosts:
    description: The hosts. One that this run has not probed keeps its labels, but for a block.
    type: list
    elements: str
    required: true
  topology:
    description: The folder that M(npufleet.ascend.fleet_topology) wrote. Without it, tiers and domains stay.
    type: path
  passed:
    description: The hosts that passed the gate. One in neither list keeps its verdict and its taint.
    type: list
    elements: str
    default: []
  blocked:
    description: The hosts that did not.
    type: list
    elements: str
    default: []
  coverage:
    description:
      - The C(coverage) that M(npufleet.ascend.fleet_gate) returns. A pass clears only the rules that were checked.
      - For a host that has passed and is not in it, those are the rules that the host's own facts can satisfy.
    type: list
    elements: dict
    default: []
  in_roll:
    description: Changes nothing. The settings of a roll's target count wherever the probe has applied them.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Label the Nodes of a probed fleet in one call
  npufleet.ascend.fleet_labels:
    hosts: "{{ ansible_play_hosts_all }}"
  run_once: true
"""

RETURN = r"""
changed_nodes:
  description: The Nodes that were written.
  returned: with the API
  type: list
  elements: str
unmatched:
  description: Why a host has no Node, by host.
  returned: with the API
  type: dict
summary:
  description: A few lines for the console.
  returned: success
  type: list
  elements: str
stale:
  description: The hosts that were not probed and may keep a pass, as text.
  returned: success
  type: str
folder:
  description: A temporary folder with each host's files.
  returned: with Node Feature Discovery
  type: str
"""
