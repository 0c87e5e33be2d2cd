# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: ranktable_plan
short_description: Internal. Judge a host's own ranktable
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Says what is wrong with C(/etc/hccl_rootinfo.json), and whether it is to be moved aside.
options:
  _input:
    description: The variable C(probe_node), which the role P(npufleet.ascend.probe#role) sets.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show the result
  ansible.builtin.debug:
    msg: "{{ probe_node | npufleet.ascend.ranktable_plan }}"
"""

RETURN = r"""
_value:
  description: C(path), C(quarantine), and C(cause), which is null for a good or absent file.
  type: dict
"""

from collections.abc import Callable

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._ranktable.plan import plan


def ranktable_plan(node: Untyped) -> Untyped:
    host = Host.from_node(node)
    found = plan(host)
    return {"path": host.npu["ranktable"]["path"], "cause": found.cause, "quarantine": bool(found.files)}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Untyped]]:
        return {"ranktable_plan": ranktable_plan}
