#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_capture
short_description: Save what the probes read on a host, for the lab to replay
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Runs the probes with the host's variables, and writes the bundle on the controller, in check mode too.
    The playbook C(capture) calls it.
  - Identifying values are replaced. C(docs/capture.md) says which are not.
options:
  dest:
    description: The folder on the controller. Each bundle gets a random name.
    type: path
    required: true
  names:
    description: Names to replace wherever they stand, besides the host's own and the inventory's.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Capture the host
  npufleet.ascend.host_capture:
    dest: captures
    names: ["{{ ansible_host }}"]
"""

RETURN = r"""
path:
  description: The bundle's absolute path.
  returned: success
  type: str
"""
