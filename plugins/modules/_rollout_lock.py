#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _rollout_lock
short_description: Private. Read, take or give up the lock of a roll
author: The npufleet maintainers (!UNKNOWN)
description: Returns the lock that stands afterwards.
options:
  lock:
    description: The lock to set. Without it, the lock is removed.
    type: dict
  replaces:
    description: The ids of the rolls whose lock may be replaced or removed.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._rollout_lock:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._host.files import HostFiles
from ..module_utils._rollout.lock import exchange

OPTIONS = {"lock": {"type": "dict"}, "replaces": {"type": "list", "elements": "str", "default": []}}


def apply(module: AnsibleModule) -> Untyped:
    params = module.params
    return exchange(HostFiles(params["root"]), params["lock"], params["replaces"], module.check_mode)


def main() -> None:
    wiring.run(OPTIONS, apply)


if __name__ == "__main__":
    main()
