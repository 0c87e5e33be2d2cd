#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_ranktable
short_description: Internal. Write the ranktable of a job
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Builds a 1.0 or 1.2 table from the hosts' facts, or a 2.0 table from their rootinfo files, and writes it on
    the controller. It fails with the cause where an input is missing, and never writes a placeholder.
  - Where C(--limit) leaves out a host of the job, the task is skipped and the file stays as it is.
  - Run it once, after the role P(npufleet.ascend.probe#role). The role P(npufleet.ascend.ranktable#role) does both.
options:
  dest:
    description: The file on the controller.
    type: path
    required: true
  hosts:
    description: The job's hosts, in rank order.
    type: list
    elements: str
    required: true
  devices:
    description: Physical ids to use, as one list for all hosts or as a list by host. By default, every NPU.
    type: raw
  version:
    description: V(auto) is 2.0 on A5, 1.2 for A3 hosts that are all in super pods, and 1.0 otherwise.
    type: str
    choices: [auto, "1.0", "1.2", "2.0"]
    default: auto
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Write the table of a two-host job
  npufleet.ascend.job_ranktable:
    dest: hccl.json
    hosts: [n01, n02]
    devices: [2, 3]
  run_once: true
"""

RETURN = r"""
dest:
  description: The file's absolute path.
  returned: success
  type: str
version:
  description: The table's version.
  returned: success
  type: str
rank_count:
  description: The number of ranks.
  returned: success
  type: int
"""
