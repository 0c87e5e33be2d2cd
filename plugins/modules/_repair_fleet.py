#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _repair_fleet
short_description: Private. Take the fleet through one step of a quarantine, a release or a repair
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
options:
  step:
    description: The step, in the order in which the role takes them.
    type: str
    choices: [start, check, claim, begin, plan, act, end]
    required: true
  mode:
    description: For V(start) and V(check), the playbook.
    type: str
    choices: [quarantine, release, repair]
  report_dir:
    description: For V(start), the folder of C(repair.json).
    type: path
  locks:
    description: For V(claim) and V(begin), what the lock hosts have said of the lock.
    type: list
    elements: dict
    default: []
  breakers:
    description: For V(begin), what they have said of the breaker.
    type: list
    elements: dict
    default: []
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
"""

EXAMPLES = r"""
- name: Decide what each host needs
  npufleet.ascend._repair_fleet:
    step: plan
"""

RETURN = r"""
summary:
  description: A line for each host that was looked after.
  returned: for V(end)
  type: list
  elements: str
"""
