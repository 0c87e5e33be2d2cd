#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _lock_hosts
short_description: Private. Choose the hosts that keep the fleet's lock
version_added: 0.3.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Choose the lock hosts
  npufleet.ascend._lock_hosts:
  run_once: true
"""

RETURN = r"""
hosts:
  description: Those of C(rollout_lock_hosts), or else the default ones and the keepers of each lock that was found.
  returned: success
  type: list
  elements: str
"""
