"""The names by which schedulers and people may know a host."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .host import Host
from .text import listed

if TYPE_CHECKING:
    from .settings import NodeNames


@dataclass(frozen=True)
class Identity:
    host: str
    # The likeliest first.
    names: tuple[str, ...]
    is_declared: bool = False
    instance: str | None = None
    region: str | None = None


def identity_of(host: Host, settings: NodeNames) -> Identity:
    declared = settings["npufleet_node_name"]
    guesses = [settings["set_hostname"], host.name, host.system.get("hostname")]
    ordered = sorted(dict.fromkeys(map(str, filter(None, guesses))), key=_is_address)
    names = (declared,) if declared else tuple(ordered)
    return Identity(host.name, names, bool(declared), settings["topology_instance"], settings["topology_region"])


def _is_address(name: str) -> bool:
    return ":" in name or bool(re.fullmatch(r"[0-9.]+", name))


def short_name(name: str) -> str:
    return name if _is_address(name) else name.partition(".")[0]


class HostNames:
    """Finds a host by its inventory name, else by its own, else by the short or long form of either."""

    def __init__(self, hosts: Sequence[Host], inventory: Collection[str] = ()) -> None:
        own = {host.name: (host.system.get("hostname") or "").lower() for host in hosts if not host.failure}
        everyone = sorted({*inventory, *(host.name for host in hosts)})
        self.sees_all = len(own) == len(everyone)
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._own: dict[str, list[str]] = defaultdict(list)
        self._by_short: dict[str, list[str]] = defaultdict(list)
        self._has_domain: set[str] = set()
        for name in everyone:
            forms = {name.lower(), own.get(name, "")} - {""}
            self._exact[name.lower()].append(name)
            self._own[own.get(name, "")].append(name)
            if any(form != short_name(form) for form in forms):
                self._has_domain.add(name)
            for short in {short_name(form) for form in forms}:
                self._by_short[short].append(name)
        # A host that the inventory knows by its address, and that was not probed, can have any name.
        self._may_hide = any(_is_address(name) for name in everyone if name not in own)

    def find(self, word: str) -> list[str]:
        word = word.lower()
        alike = self._by_short.get(short_name(word), [])
        if word != short_name(word):
            alike = [name for name in alike if name not in self._has_domain]
        return self._exact.get(word) or self._own.get(word) or alike

    def doubt(self, word: str) -> str | None:
        """Returns why the word names no single host. It is None if a host that was not probed may have that name."""
        found = self.find(word)
        if len(found) > 1:
            return f"which can be {listed(found, 4, ' or ')}"
        return None if found or self._may_hide else "which is not in the inventory"
