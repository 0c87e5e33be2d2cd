"""The private parts of Ansible's INI reader."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ansible.plugins.inventory import ini

from ...module_utils._facts.typed import Untyped


class IniInventory(ini.InventoryModule):
    """Ansible's own INI reader, for a dialect in which one line can stand for many hosts."""

    def cleaned(self, lines: list[str]) -> list[str]:
        raise NotImplementedError

    def is_range(self, word: str) -> bool:
        raise NotImplementedError

    def hosts_of_range(self, line: str) -> Iterator[tuple[str, Untyped]]:
        raise NotImplementedError

    def variables_in(self, text: str) -> Untyped:
        return dict(super()._parse_host_definition(f"host {text}")[2])

    def _parse(self, *arguments: Any) -> None:
        # The lines come last; before ansible-core 2.19 the path precedes them.
        super()._parse(*arguments[:-1], self.cleaned(arguments[-1]))

    def _parse_host_definition(self, line: str) -> Any:
        # A range keeps its raw line, because splitting it into words would take its quotes.
        return ([line], None, {}) if self.is_range(line.split()[0]) else super()._parse_host_definition(line)

    def _populate_host_vars(self, hosts: list[str], variables: Untyped, group: Any = None, port: Any = None) -> None:
        if self.is_range(hosts[0].split()[0]):
            for name, own in self.hosts_of_range(hosts[0]):
                super()._populate_host_vars([name], own, group, port)
        else:
            super()._populate_host_vars(hosts, variables, group, port)
