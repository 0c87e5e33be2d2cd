#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _roll_turn
short_description: Private. Take a host through one step of its turn in a roll
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
options:
  step:
    description: The step to take, if it is the host's next. The task fails if a step of the wave has failed the host.
    type: str
    choices: [stage, drain, install, converge, release, soak, done]
  rollback:
    description: Without O(step), the part of the rollback before its reboot, or that after it.
    type: str
    choices: [install, restore]
  failure:
    description: Without the others, why the host has failed.
    type: str
attributes:
  check_mode:
    description: Can run in check mode.
    support: none
    details: In check mode the role only plans.
"""

EXAMPLES = r"""
- name: Install
  npufleet.ascend._roll_turn:
    step: install
"""

RETURN = r"""
step:
  description: The step that the host is at, or null once it has failed.
  returned: success
  type: str
reboot:
  description: Whether the host must reboot now.
  returned: success
  type: bool
"""
