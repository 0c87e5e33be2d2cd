#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _preflight
short_description: Private. Check the variables of every host of the play, before any is contacted
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
  - Run it once. It fails on a mistyped name, a wrong value, and a disagreement between hosts.
options:
  roles:
    description: The roles whose variables must not be mistyped.
    type: list
    elements: str
    default: []
  shared:
    description: The variables that have one value for the whole run.
    type: list
    elements: str
    default: []
  own:
    description: Variables that may differ by host, and must be valid on each.
    type: list
    elements: str
    default: []
  requests:
    description: Variables that ask for more work on a host.
    type: list
    elements: str
    default: []
  live:
    description: Refuse C(gate_snapshots), which must be one of O(shared).
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Read the run's variables
  npufleet.ascend._preflight:
    roles: [gate]
    shared: [gate_enforce]
  run_once: true
"""

RETURN = r"""
settings:
  description: The value of each of O(shared), in its spec's type.
  returned: success
  type: dict
distinct:
  description: For each of O(own), the list of the values that occur.
  returned: success
  type: dict
declared:
  description: With C(gate_snapshots), a file with each host's settings, for the task that judges them.
  returned: success
  type: str
requested:
  description: Whether any host gives one of O(requests) a value or a template.
  returned: success
  type: bool
"""
