#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_host
short_description: Private. Read what would make a driver's installation fail
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Read what would make a driver's installation fail.
options:
  read:
    description:
      - V(holders) names the processes and containers that have the NPU device nodes.
      - V(needs) names what the installer needs and the host lacks. V(kernel) tells which kernel will boot.
      - V(removals) names the software that the installer would remove.
      - V(unfinished) tells whether the playbook C(install) has begun on the host, and has not yet converged it.
    type: str
    choices: [holders, needs, kernel, removals, unfinished]
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
  - npufleet.ascend._common.probe
"""

EXAMPLES = r"""
- name: Find who has the device nodes
  npufleet.ascend._driver_host:
    read: holders
"""

RETURN = r"""
found:
  description: A list for V(holders) and V(removals), a boolean for V(unfinished), and otherwise a map.
  returned: success
  type: raw
"""

from typing import Callable

from ..module_utils._driver.boot_kernel import read_boot_kernel
from ..module_utils._driver.holders import holders
from ..module_utils._driver.installer import UNFINISHED
from ..module_utils._driver.needs import read_needs
from ..module_utils._driver.removals import removals
from ..module_utils._host import wiring
from ..module_utils._host.tools import Runner

READERS: dict[str, Callable[[Runner], object]] = {
    "holders": holders,
    "needs": lambda runner: read_needs(runner.files),
    "kernel": lambda runner: read_boot_kernel(runner.files),
    "removals": removals,
    "unfinished": lambda runner: runner.files.exists(UNFINISHED),
}


def main() -> None:
    options = {**wiring.TOOL_OPTIONS, "read": {"type": "str", "choices": list(READERS), "required": True}}
    wiring.run(options, lambda module: {"found": READERS[module.params["read"]](wiring.runner_for(module))})


if __name__ == "__main__":
    main()
