#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _gate_start
short_description: Private. Note when a gate begins, and refuse a log that it could not read
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
  - Run it once, before any host is probed.
options:
  log:
    description: The value of C(gate_log).
    type: path
  history_days:
    description: The value of C(gate_history_days).
    type: int
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Begin the gate
  npufleet.ascend._gate_start:
    history_days: 30
  run_once: true
"""

RETURN = r"""
time:
  description: The controller's time, in seconds since 1970.
  returned: success
  type: float
"""
