#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _repair_record
short_description: Private. Read or write a quarantine's record, the fences or the breaker
author: The npufleet maintainers (!UNKNOWN)
description: Returns what the file holds afterwards.
options:
  name:
    description: The file.
    type: str
    choices: [fences, quarantine, breaker]
    required: true
  content:
    description: What it should hold. Without this and O(drop), the module only reads.
    type: dict
  drop:
    description: Removes the file if it has this id.
    type: str
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._repair_record: {name: breaker}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.files import HostFiles
from ..module_utils._repair.records import PATHS, exchange

OPTIONS = {
    "name": {"type": "str", "choices": list(PATHS), "required": True},
    "content": {"type": "dict"},
    "drop": {"type": "str"},
}


def apply(module: AnsibleModule) -> Untyped:
    params = module.params
    return exchange(HostFiles(params["root"]), params["name"], params["content"], params["drop"], module.check_mode)


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
