#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _support_evidence
short_description: Private. Collect what the vendor asks for, without secrets
author: The npufleet maintainers (!UNKNOWN)
description: Returns it as JSON, with zlib in Base64. In check mode, it collects nothing.
options:
  pids: {description: The processes on the NPUs., type: list, elements: int, default: []}
  queries: {description: The arguments of each call by its tool., type: dict, required: true}
  room: {description: The most bytes that it may return., type: int, required: true}
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._support_evidence: {queries: {npu-smi: [info]}, room: 1000000}
"""

import base64
import json
import zlib

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring
from ..module_utils._support.evidence import collect

OPTIONS = {
    "pids": {"type": "list", "elements": "int", "default": []},
    "queries": {"type": "dict", "required": True},
    "room": {"type": "int", "required": True},
}


def gather(module: AnsibleModule) -> Untyped:
    runner, params = wiring.runner_for(module), module.params
    found = None if module.check_mode else collect(runner, params["pids"], params["queries"], params["room"])
    return {"changed": False, "packed": base64.b64encode(zlib.compress(json.dumps(found).encode())).decode()}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **OPTIONS}, gather)


if __name__ == "__main__":
    main()
