"""Finds the host, and the chip, that a log means by a name or an address."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from .._fleet.host import Host
from .._fleet.identity import HostNames


@lru_cache(maxsize=1 << 17)
def canonical(address: str | None) -> str | None:
    """Returns None for what cannot tell hosts apart."""
    try:
        parsed = ipaddress.ip_interface(address or "").ip
    except ValueError:
        return None
    return None if parsed.is_loopback or parsed.is_unspecified else str(parsed)


def _npu_addresses(host: Host) -> Iterator[tuple[str | None, int]]:
    for key, chip in host.chips.items():
        if port := chip["port"]:
            yield from ((address, key) for address in (port["address"], port.get("ipv6_address")))
        if ub := chip["ub"]:
            yield from ((address, key) for interface in ub["interfaces"] for address in interface["addresses"])
    # A job takes its peers' addresses from hccn.conf, which may be stale.
    yield from ((stored.get("address"), key) for key, stored in host.stored_ports.items())


class AddressBook:
    def __init__(self, hosts: Sequence[Host], inventory: Collection[str]) -> None:
        self.probed = {host.name: host for host in hosts if host.npu and not host.failure}
        self._find = lru_cache(maxsize=1 << 16)(HostNames(hosts, inventory).find)
        self._npus: dict[str | None, set[tuple[str, int]]] = defaultdict(set)
        self._hcas: dict[str | None, set[tuple[str, str]]] = defaultdict(set)
        self._servers: dict[str | None, set[str]] = defaultdict(set)
        for name, host in self.probed.items():
            for address, key in _npu_addresses(host):
                self._npus[canonical(address)].add((name, key))
            for hca in host.hcas.values():
                for gid in (gid for port in hca["ports"] for gid in port["gids"]):
                    self._hcas[canonical(gid["address"])].add((name, hca["name"]))
        for host in hosts:
            for address in (host.name, host.settings.get("ansible_host"), *host.system.get("addresses", ())):
                self._servers[canonical(address)].add(host.name)
        for table in (self._npus, self._hcas, self._servers):
            table.pop(None, None)

    def npus_at(self, address: str | None) -> Collection[tuple[str, int]]:
        return self._npus.get(canonical(address), ())

    def hca_at(self, address: str | None) -> tuple[str, str] | None:
        owners = self._hcas.get(canonical(address), ())
        return next(iter(owners)) if len(owners) == 1 else None

    def host(self, word: str | None) -> str | None:
        """Returns the one host with this name or address. Every host may have that of Docker's bridge."""
        if not word or word.isdigit() or word.startswith("localhost"):
            return None
        owners = self._servers.get(canonical(word)) or self._find(word)
        return next(iter(owners)) if len(owners) == 1 else None
