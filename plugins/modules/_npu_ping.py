#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _npu_ping
short_description: Private. Ping from the RoCE ports of Ascend NPUs
author: The npufleet maintainers (!UNKNOWN)
description: A lost packet does not fail the task.
options:
  pings:
    description: The C(physical_id) that sends each ping, and the C(address) to reach.
    type: list
    elements: dict
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._npu_ping: {pings: []}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._hccn.ping import ping_all
from ..module_utils._host import wiring

OPTIONS = {"pings": {"type": "list", "elements": "dict", "required": True}}


def send(module: AnsibleModule) -> Untyped:
    return {"changed": False, "pings": ping_all(wiring.runner_for(module), module.params["pings"])}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, send)


if __name__ == "__main__":
    main()
