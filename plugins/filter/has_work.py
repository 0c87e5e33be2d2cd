# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: has_work
short_description: Internal. Tell whether converge may have work on a host
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - False only where the host's facts show that none of the roles would change or refuse anything.
positional: roles
options:
  _input:
    description: The variable C(probe_node), which the role C(npufleet.ascend.probe) sets.
    type: dict
    required: true
  roles:
    description: Some of V(hccn), V(ranktable), V(cdi) and V(transport).
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Show the result
  ansible.builtin.debug:
    msg: "{{ probe_node | npufleet.ascend.has_work(['cdi']) }}"
"""

RETURN = r"""
_value:
  description: Whether the roles should run.
  type: bool
"""

from collections.abc import Callable

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._converge import pending
from ..plugin_utils._fleet.host import Host


def has_work(node: Untyped, roles: list[str]) -> bool:
    return pending.has_work(Host.from_node(node), list(roles))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., bool]]:
        return {"has_work": has_work}
