# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: cabling_plan
short_description: Name a cabling plan that moves with the inventory
version_added: 0.3.0
author: The npufleet maintainers (!UNKNOWN)
description: Sets C(gate_cabling_plan) for the group C(all), unless the inventory does. It adds no host.
options:
  plugin:
    description: Makes Ansible choose this plugin for the YAML file.
    type: str
    choices: [npufleet.ascend.cabling_plan]
  path:
    description: The plan, absolute or relative to the YAML file.
    type: str
"""

EXAMPLES = r"""
plugin: npufleet.ascend.cabling_plan
path: host_vars/cables.csv
"""

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin


class InventoryModule(BaseInventoryPlugin):
    NAME = "npufleet.ascend.cabling_plan"

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        config = loader.load_from_file(path)
        if not isinstance(config, dict) or config.get("plugin") != self.NAME or not config.get("path"):
            raise AnsibleParserError(f"{path} needs 'plugin: {self.NAME}' and 'path: FILE'")
        if "gate_cabling_plan" not in inventory.groups["all"].get_vars():
            plan = Path(path).parent / Path(str(config["path"])).expanduser()
            inventory.set_variable("all", "gate_cabling_plan", str(plan))
