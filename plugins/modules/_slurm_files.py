#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_files
short_description: Private. Install Slurm's topology files, and reconfigure it
author: The npufleet maintainers (!UNKNOWN)
description: If Slurm does not take the new files, the old ones are put back.
options:
  folder:
    description: The folder of Slurm's configuration.
    type: str
    default: /etc/slurm
  files:
    description: The text of each file, by its name. Without it, the module only returns what Slurm has.
    type: dict
  read_gres:
    description: Also return the lines of C(gres.conf) that declare NPUs.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._slurm_files:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._slurm.files import describe, install

OPTIONS = {
    "folder": {"type": "str", "default": "/etc/slurm"},
    "files": {"type": "dict"},
    "read_gres": {"type": "bool", "default": False},
}


def apply(module: AnsibleModule) -> Untyped:
    runner, params = wiring.runner_for(module), module.params
    if params["files"] is None:
        return dict(describe(runner, params["folder"], params["read_gres"]))
    return install(runner, params["folder"], params["files"], module.check_mode)


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
