#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _npu_ping
short_description: Private. Ping from the RoCE ports of Ascend NPUs
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Sends small pings with C(hccn_tool), and reports each. A lost packet does not fail the task.
options:
  pings:
    description: The pings to send.
    type: list
    elements: dict
    required: true
    suboptions:
      physical_id:
        description: The chip that sends.
        type: int
        required: true
      address:
        description: The IPv4 or IPv6 address to reach.
        type: str
        required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Ping a peer
  npufleet.ascend._npu_ping:
    pings:
      - {physical_id: 0, address: 10.20.0.12}
"""

RETURN = r"""
pings:
  description: Each request with its packet counts, or with an C(error) if the tool gave none.
  returned: success
  type: list
  elements: dict
  sample: [{physical_id: 0, address: 10.20.0.12, sent: 3, received: 3, error: null}]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._hccn.ping import ping_all
from ..module_utils._host import wiring

PING = {"physical_id": {"type": "int", "required": True}, "address": {"type": "str", "required": True}}
OPTIONS = {"pings": {"type": "list", "elements": "dict", "required": True, "options": PING}}


def send(module: AnsibleModule) -> Untyped:
    return {"changed": False, "pings": ping_all(wiring.runner_for(module), module.params["pings"])}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, send)


if __name__ == "__main__":
    main()
