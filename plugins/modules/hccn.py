#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: hccn
short_description: Configure the RoCE ports of Ascend NPUs
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Sets what differs with C(hccn_tool), reads it back, and restores the port if that fails.
  - Writes the given values to C(/etc/hccn.conf), keeps its other keys, and leaves a backup beside it.
  - A setting that is not given stays as it is. The role P(npufleet.ascend.hccn#role) also checks the fleet's plan.
options:
  ports:
    description: The desired state. With none, the module only makes the file agree with the live values.
    type: list
    elements: dict
    default: []
    suboptions:
      physical_id:
        description: The chip, as in C(/dev/davinciN) and C(hccn_tool -i N).
        type: int
        required: true
      address:
        description: IPv4 address with its prefix or netmask, such as V(10.20.0.11/24).
        type: str
      gateway:
        description: IPv4 gateway, within the subnet.
        type: str
      netdetect:
        description: IPv4 address that the port's health check probes.
        type: str
      ipv6_address:
        description: IPv6 address with its prefix.
        type: str
      ipv6_gateway:
        description: IPv6 gateway, within the subnet.
        type: str
      ipv6_netdetect:
        description: IPv6 address that the port's health check probes.
        type: str
      mtu:
        description: From 1280 to 9702. A smaller one is accepted only if the port already has it.
        type: int
      tls:
        description: The TLS switch. The chip needs a certificate.
        type: bool
      pfc:
        description: The priorities, from 0 to 7, that have flow control.
        type: list
        elements: int
      dscp_to_tc:
        description: Traffic class (0 to 3) by DSCP value (0 to 63). Other values keep their class.
        type: dict
      policy_routes:
        description:
          - Give the IPv4 address a rule and routing table 100 + physical id.
          - On by default where ports share a network stack (910A and A3). V(false) leaves rules and routes alone.
        type: bool
      routed_networks:
        description: The networks that this table reaches through the gateway. By default, V(0.0.0.0/0).
        type: list
        elements: str
      subnet_route:
        description: Whether this table also routes the port's own subnet. It does by default.
        type: bool
  allow_busy:
    description: Change a port although a process is using its NPU, or although that is unknown.
    type: bool
    default: false
  mend_file:
    description:
      - Replace the values in C(/etc/hccn.conf) that are not given here by the live ones.
      - By default, this is done only when O(ports) is empty.
    type: bool
extends_documentation_fragment:
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.source
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Address one port
  npufleet.ascend.hccn:
    ports:
      - physical_id: 0
        address: 10.20.0.11/24
        gateway: 10.20.0.1
        netdetect: 10.20.0.1
        pfc: [4]
        dscp_to_tc: {33: 2}
"""

RETURN = r"""
changes:
  description: Each setting that changed on a device.
  returned: success
  type: list
  elements: dict
  sample: [{physical_id: 0, setting: address, before: null, after: 10.20.0.11}]
addresses:
  description: Each port's addresses afterwards.
  returned: success
  type: list
  elements: dict
  sample: [{physical_id: 0, address: 10.20.0.11, ipv6_address: null}]
conf_present:
  description: Whether C(/etc/hccn.conf) exists afterwards.
  returned: success
  type: bool
backup_file:
  description: The copy of the earlier file, if it changed and was not empty.
  returned: success
  type: str
  sample: /etc/hccn.conf.npufleet-20260105T093000Z
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._hccn.converge import converge
from ..module_utils._hccn.declared import PORT_OPTIONS
from ..module_utils._host import wiring

OPTIONS = {
    "ports": {"type": "list", "elements": "dict", "default": [], "options": PORT_OPTIONS},
    "allow_busy": {"type": "bool", "default": False},
    "mend_file": {"type": "bool"},
    "source": wiring.NPU_OPTIONS["source"],
}


def apply(module: AnsibleModule) -> Untyped:
    params = module.params
    runner = wiring.runner_for(module)
    return converge(
        runner, params["ports"], params["source"], params["allow_busy"], module.check_mode, params["mend_file"]
    )


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
