#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: hccn_plan
short_description: Internal. Work out and check the device network of a whole fleet
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Turns each host's declaration into ports, and fails with every problem if any host's plan is wrong.
  - Addresses are also compared with those that hosts outside the play declare in the inventory.
  - It also fails if some hosts would leave a subnet without the others, unless they have C(hccn_allow_split).
  - Run it once, after the role P(npufleet.ascend.probe#role). The role P(npufleet.ascend.hccn#role) does both.
options:
  hosts:
    description: The hosts that are about to be changed.
    type: list
    elements: str
    required: true
  drains:
    description: Whether each host is drained before its change, as in a roll. A busy NPU then leaves no host behind.
    type: bool
    default: false
  by_roles:
    description: Take a host whose C(npufleet_converge_roles) leaves out V(hccn) as one that will not be changed.
    type: bool
    default: false
    version_added: 0.2.0
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Check the plan
  npufleet.ascend.hccn_plan:
    hosts: "{{ ansible_play_batch }}"
  run_once: true
"""

RETURN = r"""
notes:
  description: Variables that are read and not applied, and hosts that were left out of the comparison.
  returned: success
  type: list
  elements: str
"""
