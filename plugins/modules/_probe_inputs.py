#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _probe_inputs
short_description: Private. Record what the probes read, with identifying values replaced
author: The npufleet maintainers (!UNKNOWN)
description: Returns the files and the tool output as a bundle.
options:
  names:
    description: The host's other names, such as the inventory's. They are replaced wherever they stand.
    type: list
    elements: str
    default: []
  tent_file:
    description: The site's own TENT file. By default, the one that C(MC_TENT_CONF) names.
    type: str
  ucx_prefix:
    description: Where UCX is installed. By default, the first of the usual places that has C(bin/ucx_info).
    type: str
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.source
  - npufleet.ascend._common.health
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._probe_inputs:
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._capture.bundle import capture
from ..module_utils._facts.typed import Untyped
from ..module_utils._host import wiring

OPTIONS = {
    "source": wiring.NPU_OPTIONS["source"],
    "names": {"type": "list", "elements": "str", "default": []},
    "tent_file": {"type": "str"},
    "ucx_prefix": {"type": "str"},
}


def record(module: AnsibleModule) -> Untyped:
    return {"changed": False, "bundle": capture(wiring.runner_for(module), module.params)}


def main() -> None:
    wiring.run({**wiring.TOOL_OPTIONS, **wiring.HEALTH_OPTIONS, **OPTIONS}, record)


if __name__ == "__main__":
    main()
