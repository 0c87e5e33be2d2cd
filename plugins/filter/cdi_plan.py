# Copyright: the npufleet maintainers
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: cdi_plan
short_description: Internal. Plan a host's NPU CDI spec
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
extends_documentation_fragment:
  - npufleet.ascend._common.internal
description:
  - Works out the spec that the role P(npufleet.ascend.cdi#role) writes, or why it refuses to.
options:
  _input:
    description: The variable C(probe_node), which the role P(npufleet.ascend.probe#role) sets.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Show the result
  ansible.builtin.debug:
    msg: "{{ probe_node | npufleet.ascend.cdi_plan }}"
"""

RETURN = r"""
_value:
  description: C(path), C(state), C(spec), C(set_aside), C(problems) and C(notes).
  type: dict
"""

from collections.abc import Callable

from ..module_utils._facts.typed import Untyped
from ..plugin_utils._cdi.npu import PATH
from ..plugin_utils._cdi.plan import plan
from ..plugin_utils._fleet.host import Host


def cdi_plan(node: Untyped) -> Untyped:
    found = plan(Host.from_node(node))
    set_aside = [entry for entry in found.files if entry.get("state") == "quarantined"]
    said = {"problems": found.problems, "notes": found.notes}
    return {"path": PATH, "state": found.state, "spec": found.spec, "set_aside": set_aside, **said}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Untyped]]:
        return {"cdi_plan": cdi_plan}
