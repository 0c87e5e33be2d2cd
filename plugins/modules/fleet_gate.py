#!/usr/bin/python
# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_gate
short_description: Judge a probed fleet and write the report
version_added: 0.1.0
author: The npufleet maintainers
description:
  - Runs every rule over the hosts' facts and writes C(gate.json) on the controller, in check mode too.
  - It returns the verdict and does not fail on it. The role P(npufleet.ascend.gate#role) probes first, and fails.
options:
  hosts:
    description: The hosts to judge. One that this run has not probed is unknown, and blocks.
    type: list
    elements: str
    required: true
  report_dir:
    description: The folder of the report, on the controller.
    type: path
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Judge the fleet
  npufleet.ascend.fleet_gate:
    hosts: "{{ ansible_play_hosts_all }}"
    report_dir: npufleet-report
  run_once: true
"""

RETURN = r"""
verdict:
  description: V(pass) or V(fail).
  returned: success
  type: str
blocked:
  description: The hosts that failed or are unknown.
  returned: success
  type: list
  elements: str
to_fail:
  description: The blocked hosts that are still in the play or, if they have all left it, the remaining ones.
  returned: success
  type: list
  elements: str
headline:
  description: The verdict and the host counts in one line.
  returned: success
  type: str
summary:
  description: The lines of the console summary.
  returned: success
  type: list
  elements: str
report:
  description: The report's absolute path.
  returned: success
  type: str
"""
