#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: roll_report
short_description: Internal. Write the report of this run's roll
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Serves the role C(rollout). It writes C(rollout-report.json).
options: {}
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.controller
"""

EXAMPLES = r"""
- name: Report
  npufleet.ascend.roll_report:
  run_once: true
"""

RETURN = r"""
verdict:
  description: V(complete), V(incomplete) or V(stopped).
  returned: success
  type: str
summary:
  description: The outcome in a few lines.
  returned: success
  type: list
  elements: str
"""
