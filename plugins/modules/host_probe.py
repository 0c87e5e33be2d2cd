#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_probe
short_description: Internal. Read one host's settings and facts for the roles
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Checks the host's variables, and runs M(npufleet.ascend.node_facts) with them. The roles register the result as
    C(probe_node), so that a writer and the gate plan from the same state.
options:
  use_targets:
    description: Act as if C(probe_use_targets) were set.
    type: bool
    default: false
  set_facts:
    description: Set the facts as Ansible facts too.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.internal
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Probe
  npufleet.ascend.host_probe:
  register: probe_node
"""

RETURN = r"""
settings:
  description: The value of each variable.
  returned: success
  type: dict
facts:
  description:
    - C(npufleet_npu), C(npufleet_rdma) and C(npufleet_host).
    - They are packed into a string where only the collection's own playbooks can read them.
  returned: success
  type: dict
hca_count:
  description: The number of HCAs, for tasks that cannot look into packed facts.
  returned: success
  type: int
failure:
  description: Why there are no facts.
  returned: failure
  type: str
"""
