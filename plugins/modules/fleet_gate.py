#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_gate
short_description: Internal. Judge a probed fleet and write the report
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Runs every rule over the hosts' facts and writes C(gate.json), C(gate.xml), C(gate.html) and C(gate.prom)
    on the controller, in check mode too.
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
  snapshots:
    description: Files, folders or patterns of snapshots to take the facts from. V(artifacts) means Tower's.
    type: list
    elements: str
    default: []
  snapshot_max_age:
    description: Hours after which a host's facts are too old. V(0) accepts any age. By default, its
      C(gate_snapshot_max_age).
    type: float
  baseline:
    description: Snapshots to compare with. By default, each host's C(gate_baseline).
    type: list
    elements: str
    default: []
  cabling_plan:
    description: A CSV file with the columns host, npu, switch and port. By default, each host's C(gate_cabling_plan).
    type: path
  codes:
    description: Error codes of a job. The findings that explain them come first. By default, the hosts' C(gate_codes).
    type: list
    elements: str
    default: []
  max_failed:
    description: The number or share of blocked hosts with which the fleet still passes.
    type: raw
    default: 0
  fleet_size:
    description: The fewest hosts that the whole inventory has.
    type: int
  history:
    description: The controller's folder with the incidents and the records of earlier gates. Check mode only reads it.
    type: path
    version_added: 0.2.0
  history_days:
    description: The days for which a record is kept.
    type: int
    default: 30
    version_added: 0.2.0
  close:
    description: The incidents to close, as in C(gate_close).
    type: list
    elements: str
    default: []
    version_added: 0.3.0
  close_reason:
    description: Why they are closed.
    type: str
    version_added: 0.3.0
  log:
    description: A job's log on the controller, to search for codes, hosts and devices.
    type: path
    version_added: 0.2.0
  declared:
    description: Private. With O(snapshots), the file in which the role has saved the hosts' settings.
    type: path
    version_added: 0.2.0
  burn_in:
    description: The C(burn-in.json) that this run has written, whose findings are added.
    type: path
    version_added: 0.2.0
extends_documentation_fragment:
  - npufleet.ascend._common.internal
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
good_hosts:
  description: The hosts that passed.
  returned: success
  type: list
  elements: str
counts:
  description: The hosts by verdict, and the number of warnings and of waived findings.
  returned: success
  type: dict
to_fail:
  description: If the fleet fails, the blocked hosts that are still in the play, or without any, the remaining ones.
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
coverage:
  description: For the role C(node_labels), and not stable. The rules that block each host, and those proven gone.
  returned: success
  type: list
  elements: dict
report:
  description: The report's absolute path.
  returned: success
  type: str
"""
