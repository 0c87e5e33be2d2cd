#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _fleet
short_description: Private. Take one step for the whole play
version_added: 0.3.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Give its task C(run_once). It opens a connection only to a scheduler's host, to which the task is delegated.
options:
  step:
    description: A file in C(plugin_utils/_steps), a dot, and a function in it. Other options go to that function.
    type: str
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
"""

EXAMPLES = r"""
- name: Judge the fleet
  npufleet.ascend._fleet: {step: gate.judge}
  run_once: true
"""
