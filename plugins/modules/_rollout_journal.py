#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _rollout_journal
short_description: Private. Read or write a host's journal of a roll
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Serves the role C(rollout). The journal is C(/var/lib/npufleet/rollout-journal.json).
  - With no options, the module only reads.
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
  removals:
    description: When reading, also name the software that the driver's installer would remove.
    type: bool
    default: false
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.writer
"""

EXAMPLES = r"""
- name: Read the journal
  npufleet.ascend._rollout_journal:
  register: last_roll
"""

RETURN = r"""
journal:
  description: The journal, or null.
  returned: success
  type: dict
removals:
  description: That software, in words.
  returned: with O(removals)
  type: list
  elements: str
restored:
  description: The files that were put back. The diff shows none of their text.
  returned: with O(restore)
  type: list
  elements: str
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
    "removals": {"type": "bool", "default": False},
}
_QUERY_SECONDS = 20


def apply(module: AnsibleModule) -> Untyped:
    params, files = module.params, HostFiles(module.params["root"])
    if params["restore"]:
        restored = backup.restore(files, module.check_mode)
        diff = [{"prepared": f"{path}: restored"} for path in restored]
        return {"changed": bool(restored), "restored": restored, "diff": diff, "journal": journal.read(files)}
    if params["journal"] is None and params["removals"]:
        # A host compiles what it imports, and only the plan needs this.
        from ..module_utils._driver.removals import removals

        return {"journal": journal.read(files), "removals": removals(Runner(files, _QUERY_SECONDS, 1))}
    if params["journal"] is None:
        return {"journal": journal.read(files)}
    if params["keep"] and not module.check_mode:
        backup.keep(files, params["keep"])
    return journal.write(files, params["journal"], params["replaces"], module.check_mode)


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
