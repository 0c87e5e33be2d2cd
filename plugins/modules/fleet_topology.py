#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_topology
short_description: Internal. Build a fleet's topology, and write it for each scheduler
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - The role P(npufleet.ascend.topology#role) calls it, and its variables are the settings.
  - The files are reports on the controller, so check mode writes them too.
requirements:
  - ClusterShell
  - kubernetes, where Nodes are read
options:
  hosts:
    description: The whole fleet. If the play lacks one of them, the graph is partial.
    type: list
    elements: str
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Build a fleet's topology, and write it for each scheduler
  npufleet.ascend.fleet_topology:
    hosts: "{{ groups.all }}"
  run_once: true
"""

RETURN = r"""
folder:
  description: Where the files are.
  returned: success
  type: str
partial:
  description: Why this is not the whole fleet's graph, or null.
  returned: success
  type: str
summary:
  description: A few lines for the console.
  returned: success
  type: list
  elements: str
"""
