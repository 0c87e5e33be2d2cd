#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fabric_plan
short_description: Internal. Choose the pings that test a fleet's device fabric
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Plans at most four pings for each port, and leaves each host's share in a file on the controller.
  - The role P(npufleet.ascend.gate#role) calls it once, with C(gate_ping).
options:
  hosts:
    description: The hosts, which this run has probed.
    type: list
    elements: str
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Plan the pings
  npufleet.ascend.fabric_plan:
    hosts: "{{ ansible_play_hosts }}"
  run_once: true
"""

RETURN = r"""
folder:
  description: A temporary folder. The pings of a host are in the file named by the SHA-256 of its name.
  returned: success
  type: str
count:
  description: The number of pings.
  returned: success
  type: int
"""
