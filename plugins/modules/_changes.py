#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _changes
short_description: Private. Say what a playbook has changed, and where
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own playbooks may use this module. It can change in any release.
  - Ansible's default callback prints its result. The console does not, because it has shown each change already.
options:
  subject:
    description: What the summary covers, such as V(the hosts).
    type: str
    required: true
  on_hosts:
    description: The names of results that each host has registered.
    type: list
    elements: str
    default: []
  elsewhere:
    description: The names of results of tasks that ran once, each with the place that it has changed.
    type: dict
    default: {}
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Say what has changed
  npufleet.ascend._changes:
    subject: the hosts
    on_hosts: [__transport_applied]
  run_once: true
"""

RETURN = r"""
summary:
  description: A line for each set of hosts with the same changes.
  returned: success
  type: list
  elements: str
"""
