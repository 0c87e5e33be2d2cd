# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: hccn_host_plan
short_description: Internal. Plan one host's device ports
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Merges C(hccn_ports), C(hccn_rails), C(hccn_defaults) and ascend-deployer's variables into the ports
    of the module M(npufleet.ascend.hccn).
options:
  _input:
    description: The variable C(probe_node), which the role P(npufleet.ascend.probe#role) sets.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show the result
  ansible.builtin.debug:
    msg: "{{ probe_node | npufleet.ascend.hccn_host_plan }}"
"""

RETURN = r"""
_value:
  description: C(ports), C(problems), C(apply) if the module should run, and else the gate's C(findings) on the ports.
  type: dict
"""

from collections.abc import Callable

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._converge.apply import advice
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._hccn.plan import plan


def hccn_host_plan(node: Untyped) -> Untyped:
    host = Host.from_node(node)
    found = plan(host)
    findings = advice(host, "hccn", found)
    return {"ports": found.declared.ports, "apply": bool(found.calls), "problems": found.problems, "findings": findings}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Untyped]]:
        return {"hccn_host_plan": hccn_host_plan}
