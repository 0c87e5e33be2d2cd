#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _export
short_description: Private. Write cables.csv and assets.csv for the play's hosts
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own playbooks may use this module. It can change in any release.
options:
  dest:
    description: The folder on the controller.
    type: path
    required: true
  snapshots:
    description: Where the hosts' facts are, as in C(gate_snapshots). By default, the play has probed the hosts.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Write the files
  npufleet.ascend._export:
    dest: npufleet-report
  run_once: true
"""

RETURN = r"""
changed_paths:
  description: The files that have changed.
  returned: success
  type: list
  elements: str
summary:
  description: What the files hold, and what they lack.
  returned: success
  type: list
  elements: str
unread:
  description: The hosts that could not be read, wholly or in part, as one folded text.
  returned: success
  type: str
"""
