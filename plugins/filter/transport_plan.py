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

from ..module_utils._facts.typed import Untyped
from ..module_utils._transport.paths import ENV_FILE, SOURCE_PORT_FILE
from ..plugin_utils._fleet.host import Host
from ..plugin_utils._transport.desired import RDMA_SPEC
from ..plugin_utils._transport.plan import plan


def transport_plan(node: Untyped, advance: bool = False) -> Untyped:
    host = Host.from_node(node)
    found = plan(host, advance)
    wanted, ucx = found.wanted, host.system["transport"]["ucx"]["conf_path"]
    if wanted is None:
        return {"problems": found.problems, "notes": [], "files": [], "rendered": []}
    paths = {"source_ports": SOURCE_PORT_FILE, "environment": ENV_FILE, "ucx": ucx, "spec": RDMA_SPEC}
    rendered = [name for name in paths if name != "source_ports" or wanted.source_ports]
    return {
        "problems": found.problems,
        "notes": [*found.notes, *found.effects],
        "files": [entry for entry in found.files if entry["path"] not in map(paths.get, rendered)],
        "rendered": rendered,
        "paths": paths,
        "epoch": wanted.state.epoch,
        "environment": wanted.environment,
        "ucx": wanted.ucx_section,
        "source_ports": wanted.source_ports,
        "spec": wanted.spec,
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Untyped]]:
        return {"transport_plan": transport_plan}
