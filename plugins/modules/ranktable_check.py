#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: ranktable_check
short_description: Internal. Check a job's ranktable against the live fleet
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Validates a 1.0, 1.2 or 2.0 table field by field, then against the generation, addresses, SDIDs and super pods
    of the hosts that it names. It fails with each problem.
  - Run it once, after the role P(npufleet.ascend.probe#role). The role P(npufleet.ascend.ranktable#role) does both.
options:
  src:
    description: The file on the controller, of at most 256 MiB.
    type: path
    required: true
  hosts:
    description: The hosts among which the table's servers are looked up, by name or by address.
    type: list
    elements: str
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Check the table of tonight's job
  npufleet.ascend.ranktable_check:
    src: hccl.json
    hosts: "{{ ansible_play_hosts }}"
  run_once: true
"""

RETURN = r"""
version:
  description: The table's version.
  returned: success
  type: str
"""
