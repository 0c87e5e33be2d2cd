#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _slurm_files
short_description: Private. Install Slurm's topology files, and reconfigure it
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Runs C(scontrol reconfigure) only if a file has changed since Slurm last did so for us.
  - A replaced file is kept as C(NAME.npufleet-previous). C(gres.conf) gets a marked section, and keeps the rest.
  - If Slurm does not take the new files, the old ones are put back.
options:
  folder:
    description: The folder of Slurm's configuration.
    type: str
    default: /etc/slurm
  files:
    description: The text of each file, by its name. Without it, the module only returns what Slurm has.
    type: dict
  read_gres:
    description: Whether to return RV(npu_lines) too, where O(files) is not given.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Install a tree
  npufleet.ascend._slurm_files:
    files:
      topology.conf: "SwitchName=leaf1 Nodes=n[01-04]\n"
"""

RETURN = r"""
changed_paths:
  description: The files that changed.
  returned: with O(files)
  type: list
  elements: str
release:
  description: The year and month of Slurm's release.
  returned: without O(files)
  type: list
  elements: int
nodes:
  description: Each of Slurm's nodes by its name, with its other names and the types of its NPUs in C(slurm.conf).
  returned: without O(files)
  type: dict
  sample: {n01: {aliases: [n01.example.com], npu_types: [910b3]}}
topology:
  description: The C(plugin) and the C(names) of topologies in C(slurm.conf), or null if the folder lacks that file.
  returned: without O(files)
  type: dict
npu_lines:
  description: The lines of C(gres.conf) that declare NPUs, as C(site) and C(ours).
  returned: with O(read_gres)
  type: dict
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
