#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _rollout_journal
short_description: Private. Read or write a host's journal of a roll
author: The npufleet maintainers (!UNKNOWN)
description: With no options, it returns the journal and the software that a driver's installer would remove.
options:
  journal:
    description: The journal to write.
    type: dict
  replaces:
    description: The ids of the rolls whose journal may be replaced.
    type: list
    elements: str
    default: []
  keep:
    description: Files to copy, on the host, before the journal is written.
    type: list
    elements: str
  restore:
    description: Put the kept files back.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._rollout_journal:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.files import HostFiles
from ..module_utils._host.tools import Runner
from ..module_utils._rollout import backup, journal

OPTIONS = {
    "journal": {"type": "dict"},
    "replaces": {"type": "list", "elements": "str", "default": []},
    "keep": {"type": "list", "elements": "str"},
    "restore": {"type": "bool", "default": False},
}
_QUERY_SECONDS = 20


def apply(module: AnsibleModule) -> Untyped:
    params, files = module.params, HostFiles(module.params["root"])
    if params["restore"]:
        return {"changed": bool(backup.restore(files, module.check_mode))}
    if params["journal"] is None:
        # A host compiles what it imports, and only the plan needs this.
        from ..module_utils._driver.removals import removals

        return {"journal": journal.read(files), "removals": removals(Runner(files, _QUERY_SECONDS, 1))}
    if params["keep"] and not module.check_mode:
        backup.keep(files, params["keep"])
    return journal.write(files, params["journal"], params["replaces"], module.check_mode)


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
