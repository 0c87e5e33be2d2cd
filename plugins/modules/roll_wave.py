#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: roll_wave
short_description: Internal. Take one step for all hosts of a wave
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Serves the role C(rollout), after M(npufleet.ascend.roll_plan) in the same run.
  - It does not fail, since Ansible would fail every host of the play with it. It returns the failures by host.
options:
  step:
    description:
      - The step. V(list) only returns the hosts that are still going.
      - V(take_out) is V(hold), and then V(drain) unless each host drains by tasks of its own.
      - V(restart) starts the services that the drain has stopped. V(release) does that too, and waits for them.
    type: str
    choices: [admit, gate_before, hold, drain, take_out, gate_after, list, restart, release, soak, gate_soaked, settle]
    required: true
  hosts:
    description: By default, the admitted hosts that have not failed.
    type: list
    elements: str
  at:
    description: Without O(hosts), only those that have reached this step of their journal.
    type: str
    choices: [stage, drain, install, converge, release, soak, done]
    version_added: 0.2.0
  locks:
    description: For V(admit), the results of M(npufleet.ascend.rollout_lock) on each lock host.
    type: list
    elements: dict
    default: []
attributes:
  check_mode:
    description: Can run in check mode.
    support: none
    details: In check mode the role only plans.
"""

EXAMPLES = r"""
- name: Cordon the wave
  npufleet.ascend.roll_wave:
    step: hold
  run_once: true
"""

RETURN = r"""
failures:
  description: The reason of each host that has failed in this step.
  returned: success
  type: dict
admitted:
  description: The hosts that go now.
  returned: for V(admit)
  type: list
  elements: str
"""
