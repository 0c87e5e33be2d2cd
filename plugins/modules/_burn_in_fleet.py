#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _burn_in_fleet
short_description: Private. Plan the rounds of a burn-in, and judge them
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the role C(burn_in) may use this module. It can change in any release.
options:
  step:
    description:
      - V(check) refuses wrong variables and a run without consent. V(claim) and V(confirm) decide on the fleet's lock.
      - V(begin) and V(next) ask the scheduler and plan a round. V(end) writes C(burn-in.json).
    type: str
    required: true
    choices: [check, claim, confirm, begin, next, end]
  locks:
    description: The results of a loop of M(npufleet.ascend.rollout_lock) over the lock hosts.
    type: list
    elements: dict
    default: []
  lock:
    description: The lock that V(claim) has returned.
    type: dict
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Plan the next round
  npufleet.ascend._burn_in_fleet:
    step: next
"""

RETURN = r"""
round:
  description: The name of the next round. Empty after the last.
  returned: for V(begin) and V(next)
  type: str
proven:
  description: The hosts that were loaded to the end, and of which nothing is slow or unknown.
  returned: for V(end)
  type: list
  elements: str
"""
