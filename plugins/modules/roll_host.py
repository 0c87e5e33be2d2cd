#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: roll_host
short_description: Internal. Note a host's step, or its failure, in its journal
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Runs after M(npufleet.ascend.roll_plan) in the same run.
  - The first step also keeps the host's files and state, for a way back.
options:
  step:
    description: The step that the host is about to take.
    type: str
    choices: [stage, drain, install, converge, release, soak, done]
  failure:
    description: Without O(step), why the host has failed.
    type: str
attributes:
  check_mode:
    description: Can run in check mode.
    support: none
    details: In check mode the role only plans.
"""

EXAMPLES = r"""
- name: Note the drain
  npufleet.ascend.roll_host:
    step: drain
"""

RETURN = r"""
journal:
  description: The journal as it now stands on the host.
  returned: always
  type: dict
"""
