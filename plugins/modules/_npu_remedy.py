#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _npu_remedy
short_description: Private. Reset chips, or restore their ports' settings
author: The npufleet maintainers (!UNKNOWN)
description: Checks first that all chips are idle. With nothing to reset or restore, it makes only that check.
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
  probe_timeout:
    description: The seconds for each query of that check.
    type: float
    default: 15
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.source
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._npu_remedy: {restore: [3]}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._repair.remedies import BusyError, Remedies

OPTIONS = {
    "reset": {"type": "list", "elements": "list", "default": []},
    "restore": {"type": "list", "elements": "int", "default": []},
    "source": wiring.NPU_OPTIONS["source"],
    "probe_timeout": wiring.TOOL_OPTIONS["timeout"],
}


def apply(module: AnsibleModule) -> Untyped:
    params, is_proven = module.params, True
    remedies = Remedies(wiring.runner_for(module), params["source"], params["probe_timeout"])
    has_work = bool(params["reset"] or params["restore"])
    try:
        if module.check_mode or not has_work:
            remedies.require_idle()
        if params["reset"] and not module.check_mode:
            is_proven = remedies.reset(params["reset"])
        if params["restore"] and not module.check_mode:
            remedies.restore(params["restore"])
    except BusyError as error:
        return {"changed": remedies.changed, "busy": str(error)}
    return {"changed": has_work, "unproven": not is_proven}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
