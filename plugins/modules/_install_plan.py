#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _install_plan
short_description: Private. Decide whether a host gets its first driver
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the playbook C(install) may use this module. It can change in any release.
  - It plans from C(probe_node) and C(rollout_targets), and fails where the installation would.
extends_documentation_fragment:
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Decide on the host
  npufleet.ascend._install_plan:
"""

RETURN = r"""
left_alone:
  description: Why the host is not for the playbook C(install). Empty if it is.
  returned: success
  type: str
needs_packages:
  description: Whether a version of the target does not run yet.
  returned: success
  type: bool
mark:
  description: The file that shows, on the host, that the playbook has not finished with it.
  returned: success
  type: str
"""
