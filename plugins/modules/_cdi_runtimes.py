#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _cdi_runtimes
short_description: Private. Enable CDI in Docker and containerd
author: The npufleet maintainers (!UNKNOWN)
description: Edits only the CDI keys, and leaves a backup beside the file.
options:
  configure:
    description: Enable CDI where the configuration of Docker or containerd keeps it off.
    type: bool
    default: false
  allow_restart:
    description: Restart a running daemon that this or an earlier run has reconfigured. That can stop its containers.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._cdi_runtimes: {configure: true}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._runtimes.converge import converge

OPTIONS = {
    "configure": {"type": "bool", "default": False},
    "allow_restart": {"type": "bool", "default": False},
}


def apply(module: AnsibleModule) -> Untyped:
    params = module.params
    return converge(wiring.runner_for(module), params["configure"], params["allow_restart"], module.check_mode)


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
