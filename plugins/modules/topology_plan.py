#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: topology_plan
short_description: Internal. Say what to ask the hosts about their neighbours
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Checks the variables of the role P(npufleet.ascend.topology#role), which calls it before any API call.
options:
  hosts:
    description: The probed hosts.
    type: list
    elements: str
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Say what to ask the hosts about their neighbours
  npufleet.ascend.topology_plan:
    hosts: "{{ ansible_play_hosts }}"
  run_once: true
"""

RETURN = r"""
lldp:
  description: Whether C(lldpctl) is needed.
  returned: success
  type: bool
nvidia_smi:
  description: Whether C(nvidia-smi) is needed.
  returned: success
  type: bool
sweeps:
  description: The ports that run C(ibnetdiscover), by host.
  returned: success
  type: dict
"""
