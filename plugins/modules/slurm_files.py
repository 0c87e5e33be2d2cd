#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_files
short_description: Install Slurm's topology files, and reconfigure it
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Runs C(scontrol reconfigure) only if a file has changed since Slurm last did so for us.
  - A replaced file is kept as C(NAME.npufleet-previous). C(gres.conf) gets a marked section, and keeps the rest.
options:
  folder:
    description: The folder of Slurm's configuration.
    type: str
    default: /etc/slurm
  files:
    description: The text of each file, by its name.
    type: dict
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Install a tree
  npufleet.ascend.slurm_files:
    files:
      topology.conf: "SwitchName=leaf1 Nodes=n[01-04]\n"
"""

RETURN = r"""
changed_paths:
  description: The files that changed.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host import wiring
from ..module_utils._host.errors import Facts
from ..module_utils._slurm.files import install

OPTIONS = {"folder": {"type": "str", "default": "/etc/slurm"}, "files": {"type": "dict", "required": True}}


def apply(module: AnsibleModule) -> Facts:
    return install(wiring.runner_for(module), module.params["folder"], module.params["files"], module.check_mode)


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, apply)


if __name__ == "__main__":
    main()
