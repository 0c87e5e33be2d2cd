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
  - A reset can take every chip of the host, so the module checks that all are idle before each reset or restore.
  - With neither O(reset) nor O(restore), it makes only that check.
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
  source:
    description: How the processes are read.
    type: str
    choices: [auto, dcmi, npu-smi]
    default: auto
  probe_timeout:
    description: The seconds for each query of that check.
    type: float
    default: 15
extends_documentation_fragment:
  - npufleet.ascend._common.private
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

RETURN = r"""
busy:
  description: Why the NPUs are not known to be idle. The module has then stopped.
  returned: when it has stopped
  type: str
unproven:
  description: Whether npu-smi has reported a reset of which the PCI bus shows no sign.
  returned: when it has not stopped
  type: bool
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
