# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: ascend_deployer
short_description: Read an ascend-deployer inventory_file as it is
version_added: 0.1.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Reads Ansible's INI format with the vendor's additions, which are C(IP-IP) host ranges, C(step_len), and
    C({ip}) and C({index}) expressions in a range's variables.
  - Give C(-i) a YAML file with the two options below. Or enable this plugin, and give C(-i) the vendor's file.
options:
  plugin:
    description: Makes Ansible choose this plugin for the YAML file.
    type: str
    choices: [npufleet.ascend.ascend_deployer]
  path:
    description: The vendor's file, absolute or relative to the YAML file.
    type: str
"""

EXAMPLES = r"""
plugin: npufleet.ascend.ascend_deployer
path: inventory_file
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError

from ..module_utils._facts.typed import Untyped
from ..module_utils._host.errors import Refusal
from ..module_utils._host.files import BYTE_ORDER_MARK
from ..plugin_utils._ansible.inventories import IniInventory
from ..plugin_utils._inventory import ranges


class InventoryModule(IniInventory):
    NAME = "npufleet.ascend.ascend_deployer"

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        if path.endswith((".yml", ".yaml")):
            config = loader.load_from_file(path)
            if not isinstance(config, dict) or config.get("plugin") != self.NAME or not config.get("path"):
                raise AnsibleParserError(f"{path} needs 'plugin: {self.NAME}' and 'path: FILE'")
            path = str(Path(path).parent / Path(str(config["path"])).expanduser())
        super().parse(inventory, loader, path, cache)

    def cleaned(self, lines: list[str]) -> list[str]:
        if any("\0" in line for line in lines):
            raise AnsibleParserError("the inventory holds NUL bytes, as a UTF-16 file does; save it as UTF-8")
        # Ansible has decoded the file, and has kept the mark.
        return [line.lstrip(BYTE_ORDER_MARK) for line in lines]

    def is_range(self, word: str) -> bool:
        if mistyped := ranges.mistyped(word):
            raise AnsibleParserError(mistyped)
        return ranges.is_range(word)

    def hosts_of_range(self, line: str) -> Iterator[tuple[str, Untyped]]:
        pattern, *rest = line.split(None, 1)
        try:
            step = self.variables_in(ranges.expand("".join(rest), pattern.partition("-")[0], 1)).get("step_len", 1)
            for index, address in enumerate(ranges.addresses(pattern, step), 1):
                own = self.variables_in(ranges.expand("".join(rest), address, index))
                own.pop("step_len", None)
                yield address, own
        except Refusal as error:
            raise AnsibleParserError(f"host range {pattern}: {error}") from None
