#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_nodes
short_description: Private. Read, drain and resume Slurm's nodes
author: The npufleet maintainers (!UNKNOWN)
description: A node that someone else has drained keeps their reason, and is never resumed.
options:
  drain:
    description: The reason for each node to drain, by its name.
    type: dict
    default: {}
  resume:
    description: The nodes to resume. One that waits for a reboot or for a valid registration stays drained.
    type: list
    elements: str
    default: []
  jobs_of:
    description: The nodes whose jobs to name. Only for these does a suspended job count as C(busy).
    type: list
    elements: str
    default: []
  holder:
    description: Whose drains count as ours. The reasons of V(quarantine) start with C(npufleet-quarantine:), and
      it also has those of the node check.
    type: str
    choices: [rollout, quarantine]
    default: rollout
  take_over:
    description: Of O(drain), change only the nodes that Slurm has drained for a prolog or an epilog.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._slurm_nodes:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._slurm.nodes import MARKS, update

OPTIONS = {
    "drain": {"type": "dict", "default": {}},
    "resume": {"type": "list", "elements": "str", "default": []},
    "jobs_of": {"type": "list", "elements": "str", "default": []},
    "holder": {"type": "str", "choices": list(MARKS), "default": "rollout"},
    "take_over": {"type": "bool", "default": False},
}


def apply(module: AnsibleModule) -> Untyped:
    params = module.params
    return update(
        wiring.runner_for(module),
        params["drain"],
        params["resume"],
        params["jobs_of"],
        module.check_mode,
        params["holder"],
        params["take_over"],
    )


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
