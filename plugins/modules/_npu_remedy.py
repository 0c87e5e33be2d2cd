#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _npu_remedy
short_description: Private. Reset chips, or restore their ports' settings
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Only the collection's own roles may use this module. It can change in any release.
  - A reset can take every chip of the host, so the whole host must be idle.
options:
  reset:
    description: The arguments by which npu-smi knows each chip to reset.
    type: list
    elements: list
    default: []
  restore:
    description: The ports that get the settings of C(/etc/hccn.conf).
    type: list
    elements: int
    default: []
extends_documentation_fragment:
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
"""

EXAMPLES = r"""
- name: Restore a port
  npufleet.ascend._npu_remedy:
    restore: [3]
"""

RETURN = ""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._repair.remedies import reset, restore

OPTIONS = {
    "reset": {"type": "list", "elements": "list", "default": []},
    "restore": {"type": "list", "elements": "int", "default": []},
}


def apply(module: AnsibleModule) -> Untyped:
    runner, params = wiring.runner_for(module), module.params
    if params["reset"] and not module.check_mode:
        reset(runner, params["reset"])
    if params["restore"] and not module.check_mode:
        restore(runner, params["restore"])
    return {"changed": bool(params["reset"] or params["restore"])}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
