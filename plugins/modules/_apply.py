#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _apply
short_description: Private. Plan roles for a probed host, and run the modules of those that have changes
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
options:
  roles:
    description: The roles. They are applied in their own order.
    type: list
    elements: str
    required: true
    choices: [hccn, ranktable, cdi, transport]
  advance:
    description: Draw the transport paths of the next epoch.
    type: bool
    default: false
  keep_failures:
    description: Go on after a role that refuses or fails, and do not fail the task.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Write the NPU spec
  npufleet.ascend._apply:
    roles: [cdi]
"""

RETURN = r"""
changed_parts:
  description: The files and other parts of the host that have changed.
  returned: always
  type: list
  elements: str
notes:
  description: What the roles have to tell the operator.
  returned: success
  type: list
  elements: str
failures:
  description: A line for each role that refused or failed.
  returned: success
  type: list
  elements: str
node:
  description: C(probe_node) with the new addresses and files.
  returned: changed
  type: dict
"""
