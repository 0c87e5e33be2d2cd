#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: role_settings
short_description: Internal. Collect and check one host's settings for the roles
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Reads the variables of this collection's roles as the current host sees them, and checks and converts them
    by the roles' argument specs.
options:
  roles:
    description: The roles whose variables are read.
    type: list
    elements: str
    default: [probe, gate, cdi, hccn, ranktable, transport]
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Read the settings
  npufleet.ascend.role_settings:
  register: result
"""

RETURN = r"""
settings:
  description: The value of each variable. C(given) lists those that are defined.
  returned: success
  type: dict
"""
