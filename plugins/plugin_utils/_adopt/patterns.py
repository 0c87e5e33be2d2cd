"""Finds the rails that give like hosts the addresses that they have."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import gcd
from typing import NamedTuple

from ...module_utils._hccn.declared import DeclaredPort
from ...module_utils._hccn.settings import IPV4, Family, parsed_address, subnet
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.variables import HccnIndexRule, HccnRail
from .._hccn import rails
from .majority import QUORUM, commonest, grouped, is_batch
from .numbering import best_numbering, index_of, index_rule

# Each is a pass over the remaining hosts.
_MAX_PATTERNS = 8


class PortAddress(NamedTuple):
    number: int
    prefix_length: int
    # The gateway's place in the port's subnet.
    gateway: int | None
    # As hccn_ports would have it.
    declared: DeclaredPort


@dataclass
class Addressed:
    host: Host
    # The ports that have an address.
    ports: dict[int, PortAddress]


@dataclass
class Pattern:
    family: Family
    rule: HccnIndexRule | None
    step: int
    # By physical id, the address for the index 0.
    bases: dict[int, int]
    rails: list[HccnRail]
    followers: set[str]

    def planned(self, index: int | None) -> dict[int, DeclaredPort]:
        try:
            return {} if index is None else {port["physical_id"]: port for port in rails.ports(self.rails, index)}
        except Refusal:
            return {}

    def matching(self, one: Addressed, index: int | None) -> list[int]:
        planned, address, gateway = self.planned(index), self.family.address, self.family.gateway
        return [
            key
            for key, port in one.ports.items()
            if key in planned
            and planned[key][address] == port.declared[address]
            and planned[key][gateway] in (None, port.declared.get(gateway))
        ]

    def shown_index(self, one: Addressed) -> int | None:
        """Returns the index that most of the host's addresses point to."""
        distances = (port.number - self.bases[key] for key, port in one.ports.items() if key in self.bases)
        return commonest(distance // self.step for distance in distances if distance >= 0)[0]


def addressed(host: Host, family: Family) -> Addressed:
    ports = {}
    for key, port in sorted(host.ports.items()):
        address, mask, gateway = port.get(family.address), port.get(family.mask), port.get(family.gateway)
        if address and mask is not None:
            network = subnet(f"{'0.0.0.0' if family is IPV4 else '::'}/{mask}")
            own = parsed_address(address)
            declared = {"physical_id": key, family.address: f"{own}/{network.prefixlen}"}
            if gateway:
                declared[family.gateway] = str(parsed_address(gateway))
            place = int(parsed_address(gateway)) % network.num_addresses if gateway else None
            ports[key] = PortAddress(int(own), network.prefixlen, place, declared)
    return Addressed(host, ports)


def _rail(key: int, ports: Sequence[PortAddress], base: int, family: Family, detects: set[object]) -> HccnRail:
    """`detects` has the netdetect of each like host's port, with True for its own gateway."""
    low, high = min(port.number for port in ports), max(port.number for port in ports)
    kind, length = (ipaddress.IPv4Network, 32) if family is IPV4 else (ipaddress.IPv6Network, 128)
    network = kind((low, min(ports[0].prefix_length, length - (low ^ high).bit_length())), strict=False)
    gateway = None if ports[0].gateway is None else str(network[ports[0].gateway])
    detect = next(iter(detects)) if len(detects) == 1 else None
    return {
        "subnet": str(network),
        "prefix_length": ports[0].prefix_length if ports[0].prefix_length > network.prefixlen else None,
        "gateway": gateway,
        "netdetect": gateway if detect is True else str(detect) if detect and str(detect) != gateway else None,
        "physical_ids": [key],
        "offset": base - int(network[0]),
        "step": None,
        "policy_routes": None,
    }


def _joined(single: list[HccnRail], step: int) -> list[HccnRail]:
    """Makes one rail of the ports whose addresses follow each other."""
    joined: list[HccnRail] = []
    for alike in grouped(single, lambda rail: str({**rail, "physical_ids": None, "offset": None})):
        for position, rail in enumerate(sorted(alike, key=lambda rail: rail["offset"])):
            ids = (joined[-1]["physical_ids"] or []) if position else []
            if ids and len(ids) < step and rail["offset"] == joined[-1]["offset"] + len(ids):
                ids += rail["physical_ids"] or ()
            else:
                joined.append(rail)
    for rail in joined:
        rail["step"] = None if step == len(rail["physical_ids"] or ()) else step
    return sorted(joined, key=lambda rail: rail["physical_ids"] or [])


class PatternSearch:
    def __init__(self, kind: Sequence[Addressed], family: Family) -> None:
        self._family = family
        # One host often probes another address than the rest, so only a value that all share is declared.
        self._detects: dict[int, set[object]] = {}
        for one in kind:
            for key, port in one.ports.items():
                target = one.host.ports[key].get(family.netdetect)
                self._detects.setdefault(key, set()).add(
                    target and (target == port.declared.get(family.gateway) or target)
                )

    def by_names(self, voters: Sequence[Addressed]) -> list[Pattern]:
        found: list[Pattern] = []
        while len(found) < _MAX_PATTERNS and (lead := _lead(voters)):
            numbering = best_numbering([one.host for one in voters if one.host.name in lead], lead)
            if not numbering:
                break
            rule, step = numbering
            pattern = self._fit(voters, lead, {one.host.name: index_of(one.host, rule) for one in voters}, rule, step)
            count = len(pattern.followers)
            # Any two hosts lie on a line, so theirs must be the obvious one.
            is_obvious = count == 2 and not found and len(voters) <= QUORUM and step <= len(pattern.bases)
            if not (is_obvious or is_batch(count, len(found[0].followers if found else voters))):
                break
            found.append(pattern)
            voters = [one for one in voters if one.host.name not in pattern.followers]
        return found

    def by_indexes(self, voters: Sequence[Addressed]) -> list[Pattern]:
        """Returns rails on which each host needs its own index."""
        lead = _lead(voters)
        first = min(lead.values(), default=0)
        step = gcd(*(number - first for number in lead.values())) or 1
        indexes = {name: (number - first) // step for name, number in lead.items()}
        pattern = self._fit(voters, lead, indexes, index_rule(weights=[]), step)
        return [pattern] if len(pattern.bases) > 1 and is_batch(len(pattern.followers), len(voters)) else []

    def _fit(
        self,
        voters: Sequence[Addressed],
        lead: Mapping[str, int],
        indexes: Mapping[str, int | None],
        rule: HccnIndexRule | None,
        step: int,
    ) -> Pattern:
        shifts = {name: index * step for name, index in indexes.items() if index is not None}
        start, __ = commonest(lead[name] - shift for name, shift in shifts.items() if name in lead)
        forms = {
            one.host.name: {key: (port.number - shifts[one.host.name], *port[1:3]) for key, port in one.ports.items()}
            for one in voters
            if one.host.name in shifts
        }
        near = [own for name, own in forms.items() if name in lead and lead[name] - shifts[name] == start]
        usual = {}
        for key in sorted({key for own in near for key in own}):
            form, count = commonest(own[key] for own in near if key in own)
            if form and 2 * count > sum(key in own for own in near):
                usual[key] = form
        names = {name for name, own in forms.items() if own.items() <= usual.items()}
        ports = {key: [it.ports[key] for it in voters if it.host.name in names and key in it.ports] for key in usual}
        bases = {key: usual[key][0] for key in usual if ports[key]}
        single = [_rail(key, ports[key], base, self._family, self._detects[key]) for key, base in bases.items()]
        return Pattern(self._family, rule, step, bases, _joined(single, step), names)


def _lead(voters: Sequence[Addressed]) -> dict[str, int]:
    """Returns each host's address on the port that most of them have."""
    key, __ = commonest(key for one in voters for key in one.ports)
    return {one.host.name: one.ports[key].number for one in voters if key in one.ports}
