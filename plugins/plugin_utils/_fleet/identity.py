"""The names by which schedulers may know a host."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...module_utils._host.errors import Facts
from .host import Host


@dataclass(frozen=True)
class Identity:
    host: str
    # The likeliest first.
    names: tuple[str, ...]
    is_declared: bool = False
    instance: str | None = None
    region: str | None = None


def identity_of(host: Host, settings: Facts) -> Identity:
    """`settings` are those of the role topology, and are empty for a host that has left the play."""
    declared = settings.get("npufleet_node_name")
    guesses = [settings.get("set_hostname"), host.name, host.system.get("hostname")]
    ordered = sorted(dict.fromkeys(map(str, filter(None, guesses))), key=_is_address)
    names = (declared,) if declared else tuple(ordered)
    return Identity(
        host.name, names, bool(declared), settings.get("topology_instance"), settings.get("topology_region")
    )


def _is_address(name: str) -> bool:
    return ":" in name or bool(re.fullmatch(r"[0-9.]+", name))
