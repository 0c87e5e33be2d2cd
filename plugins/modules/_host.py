#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _host
short_description: Private. Take one step for one host
author: The npufleet maintainers (!UNKNOWN)
description: Takes its order from the run's store, and stores the answer.
options:
  step:
    description: A file in C(plugin_utils/_steps), a dot, and a function in it. Other options go to that function.
    type: str
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._host: {step: converge.apply}
"""
