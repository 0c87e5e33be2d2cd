#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: roll_plan
short_description: Internal. Plan a roll, and save the plan
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Serves the role C(rollout), whose variables it reads. It writes C(rollout-plan.json), and changes no host.
  - With Slurm, delegate it to C(npufleet_slurm_host).
options:
  hosts:
    description: The probed hosts of the roll.
    type: list
    elements: str
    required: true
  locks:
    description: The results of M(npufleet.ascend.rollout_lock) on each lock host.
    type: list
    elements: dict
    required: true
  outside:
    description: The hosts that C(--limit) leaves out.
    type: list
    elements: str
    default: []
  begin:
    description: Refuse a second roll, a stale approval or a missing consent, and keep the plan for this run's waves.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Plan
  npufleet.ascend.roll_plan:
    hosts: "{{ ansible_play_hosts_all }}"
    locks: "{{ read_locks.results }}"
  run_once: true
"""

RETURN = r"""
digest:
  description: What an approval names.
  returned: success
  type: str
waves:
  description: Each with its C(generation), C(domain) and C(hosts).
  returned: success
  type: list
  elements: dict
summary:
  description: The plan in a few lines.
  returned: success
  type: list
  elements: str
"""
