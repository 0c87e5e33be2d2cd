#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _repair_host
short_description: Private. Carry out what a quarantine, a release or a repair has decided for a host
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
options:
  step:
    description: Write the record and the fences, or apply the remedy, which may be a reboot.
    type: str
    choices: [note, remedy]
    required: true
attributes:
  check_mode:
    description: Can run in check mode.
    support: partial
    details: The role applies no remedy in check mode.
"""

EXAMPLES = r"""
- name: Write the record
  npufleet.ascend._repair_host:
    step: note
"""

RETURN = r"""
failure:
  description: What went wrong, or null. The task does not fail, so that the host stays in the play.
  returned: success
  type: str
"""
