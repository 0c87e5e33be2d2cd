"""A job as its scheduler knows it, and the hosts that its nodes are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._fleet.identity import HostNames, Identity


@dataclass
class ScheduledJob:
    # The further logs on each node. Without a scheduler, there are no nodes.
    nodes: dict[str, list[str]] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)
    # Slurm's ids, or the uids of the pods.
    ids: list[str] = field(default_factory=list)
    user: str | None = None
    folder: str = ""
    # The patterns of files that hold the output of all nodes.
    outputs: list[str] = field(default_factory=list)
    # In seconds since 1970.
    since: float | None = None
    until: float | None = None
    notes: list[str] = field(default_factory=list)


class Aliases:
    """Finds a host by a name that a scheduler may have for it, else by its ansible_host. It needs no facts."""

    def __init__(self, identities: Sequence[Identity], addresses: Mapping[str, str | None]) -> None:
        self._owners: dict[str, set[str]] = defaultdict(set)
        for identity in identities:
            for name in identity.names:
                self._owners[name].add(identity.host)
        named = set(self._owners)
        for host, address in addresses.items():
            if address and address not in named:
                self._owners[str(address)].add(host)
        self._names = HostNames((), self._owners)

    def find(self, word: str) -> str | None:
        hosts = {host for name in self._names.find(word) for host in self._owners[name]}
        return hosts.pop() if len(hosts) == 1 else None
