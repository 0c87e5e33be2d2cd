# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: after_change
short_description: Internal. Bring a host's facts up to date with a writer's result
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Spares the roles a second probe, and lets a later role in check mode plan as a real run would.
options:
  _input:
    description: The variable C(probe_node), which the role P(npufleet.ascend.probe#role) sets.
    type: dict
    required: true
  result:
    description: The result of M(npufleet.ascend.hccn) or M(npufleet.ascend.host_files).
    type: dict
    required: true
positional: result
"""

EXAMPLES = r"""
- name: Show the result
  ansible.builtin.debug:
    msg: "{{ probe_node | npufleet.ascend.after_change(result) }}"
"""

RETURN = r"""
_value:
  description: The input with the new addresses and files.
  type: dict
"""

from collections.abc import Callable

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._fleet.prediction import node_with, note_change


def after_change(node: Untyped, result: Untyped) -> Untyped:
    host = Host.from_node(node)
    note_change(host, result)
    return node_with(node, host)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Untyped]]:
        return {"after_change": after_change}
