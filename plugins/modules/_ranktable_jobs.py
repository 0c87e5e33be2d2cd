#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _ranktable_jobs
short_description: Private. List the jobs' ranktables that the play's hosts declare
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
options:
  blocked:
    description: Hosts that no new table may hold.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: List the tables
  npufleet.ascend._ranktable_jobs:
  run_once: true
"""

RETURN = r"""
jobs:
  description: The tables to write, each with its hosts by name.
  returned: success
  type: list
  elements: dict
notes:
  description: A line for each table that is left as it is.
  returned: success
  type: list
  elements: str
verify:
  description: The tables to check.
  returned: success
  type: list
  elements: str
"""
