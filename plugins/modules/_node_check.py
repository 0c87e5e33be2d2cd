#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _node_check
short_description: Private. Write or remove the node check
author: The npufleet maintainers (!UNKNOWN)
description: Builds C(/usr/local/sbin/npufleet-check) for the Python that runs this module.
options:
  stamp:
    description: The digests C(code) and C(settings), and the settings' C(values). Without it, the file is removed.
    type: dict
  sources:
    description: The packed sources.
    type: str
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._node_check:
"""

from typing import cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.files import HostFiles
from ..module_utils._node_check.writer import WantedCheck, converge
from ..module_utils._slurm import tools

# The sources are no secret, but Ansible would write them all to the host's log.
OPTIONS = {"stamp": {"type": "dict"}, "sources": {"type": "str", "no_log": True}}
_NO_CLIENTS = (
    "This host has slurmd, but no sinfo or no scontrol. So node_check_max_drained cannot work here: a prolog or an"
    " epilog drains the node whatever the cause, and a health check drains nothing"
)


def apply(module: AnsibleModule) -> Untyped:
    params = module.params
    wanted = cast(WantedCheck, {**params["stamp"], "sources": params["sources"]}) if params["stamp"] else None
    files = HostFiles(params["root"])
    lacks_clients = wanted and files.find_program("slurmd") and not tools.has_clients(files)
    return {**converge(files, wanted, module.check_mode), "warnings": [_NO_CLIENTS] if lacks_clients else []}


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
