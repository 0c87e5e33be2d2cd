#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _host
short_description: Private. Take one step for one host
version_added: 0.3.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - It takes its order from the run's store, runs modules on the host, and stores the answer.
options:
  step:
    description: A file in C(plugin_utils/_steps), a dot, and a function in it. Other options go to that function.
    type: str
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
"""

EXAMPLES = r"""
- name: Write the NPU spec
  npufleet.ascend._host: {step: converge.apply_one, role: cdi}
"""
