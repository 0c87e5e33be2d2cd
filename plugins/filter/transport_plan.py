# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: transport_plan
short_description: Internal. Plan a host's transport settings
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Works out the files that the role P(npufleet.ascend.transport#role) writes, or why it refuses to.
options:
  _input:
    description: The variable C(probe_node), which the role P(npufleet.ascend.probe#role) sets.
    type: dict
    required: true
  advance:
    description: Plan for the next epoch of source ports.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Show the result
  ansible.builtin.debug:
    msg: "{{ probe_node | npufleet.ascend.transport_plan }}"
"""

RETURN = r"""
_value:
  description: C(problems), C(notes) and, where there is a plan, C(epoch), C(environment), C(source_ports) and C(spec).
  type: dict
"""

from collections.abc import Callable

from ..module_utils._host.errors import Facts
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._transport.plan import plan


def transport_plan(node: Facts, advance: bool = False) -> Facts:
    return plan(Host.from_node(node), advance)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Facts]]:
        return {"transport_plan": transport_plan}
