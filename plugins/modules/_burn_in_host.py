#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _burn_in_host
short_description: Private. Take one host through a step of a burn-in
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the role C(burn_in) may use this module. It can change in any release.
  - A host that fails stays in the play, and the gate reports it. A host without work in the round is not contacted.
options:
  step:
    description: As for the module C(_burn_in_load), which it runs.
    type: str
    required: true
    choices: [survey, start, collect]
attributes:
  check_mode:
    description: In check mode, the role only surveys.
    support: partial
"""

EXAMPLES = r"""
- name: Start the host's part of the round
  npufleet.ascend._burn_in_host:
    step: start
"""

RETURN = r"""
msg:
  description: Why the host takes no further part.
  returned: if its step has failed
  type: str
"""
