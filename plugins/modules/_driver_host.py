#!/usr/bin/python
# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_host
short_description: Private. Read what would make a driver's installation fail
author: The npufleet maintainers (!UNKNOWN)
description: Reads one thing in each call.
options:
  read:
    description: What to read.
    type: str
    choices: [holders, needs, kernel, removals, unfinished]
    required: true
extends_documentation_fragment:
  - npufleet.ascend._common.private
  - npufleet.ascend._common
  - npufleet.ascend._common.tools
"""

EXAMPLES = r"""
- name: Call it
  npufleet.ascend._driver_host: {read: holders}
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
