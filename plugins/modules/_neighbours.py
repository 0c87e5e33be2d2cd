#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _neighbours
short_description: Private. Read a host's switches, InfiniBand fabric and NVLink domain
author: The npufleet maintainers (!UNKNOWN)
description: Reads what the topology needs beyond the probe's facts.
options:
  lldp:
    description: Ask C(lldpctl), where it is installed, for the switch on each interface.
    type: bool
    default: false
  nvidia_smi:
    description: Ask C(nvidia-smi), where it is installed, for the NVLink domain.
    type: bool
    default: false
  infiniband_ports:
    description: Run C(ibnetdiscover) from each of these ports, written as V(mlx5_0:1). It sweeps the whole subnet.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._neighbours: {lldp: true}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._topology.probe import probe_neighbours

OPTIONS = {
    "lldp": {"type": "bool", "default": False},
    "nvidia_smi": {"type": "bool", "default": False},
    "infiniband_ports": {"type": "list", "elements": "str", "default": []},
}


def gather(module: AnsibleModule) -> Untyped:
    wanted = {name: module.params[name] for name in OPTIONS}
    return {"changed": False, **probe_neighbours(wiring.runner_for(module), **wanted)}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, gather)


if __name__ == "__main__":
    main()
