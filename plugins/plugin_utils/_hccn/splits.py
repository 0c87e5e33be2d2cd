"""Finds a readdressing that would move some hosts of a subnet and leave others behind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils._hccn.declared import network_of
from ...module_utils._hccn.settings import FAMILIES, PortValues, live_values
from .._fleet.host import Host
from .._fleet.text import listed


@dataclass(frozen=True)
class Unseen:
    """A host that this run will not change, and whose live addresses are unknown."""

    reason: str
    # Its declared settings by physical id, or None if these cannot be read either.
    wanted: Mapping[int, PortValues] | None


@dataclass(frozen=True)
class Split:
    movers: list[str]
    text: str


def live(host: Host, port_id: int) -> PortValues:
    return live_values(host.ports[port_id]) if port_id in host.ports else {}


def _subnets(values: PortValues) -> Iterator[str]:
    for family in FAMILIES:
        if values.get(family.address) and values.get(family.mask) is not None:
            yield str(network_of(values[family.address], values[family.mask]))


def _moves(host: Host, wanted: Mapping[int, PortValues]) -> Iterator[tuple[str, str]]:
    """Yields the old and the new subnet of each port that leaves its neighbours. A first address is no move."""
    for port_id, new in wanted.items():
        old = live(host, port_id)
        for family in FAMILIES:
            before, after = old.get(family.address), new.get(family.address)
            if (
                before
                and after
                and before != after
                and not (family.reaches(old, after) and family.reaches(new, before))
            ):
                yield str(network_of(before, old[family.mask])), str(network_of(after, new[family.mask]))


def _settled(hosts: list[Host], wanted: Mapping[str, Mapping[int, PortValues]]) -> dict[str, set[str]]:
    """Returns the hosts that are in each subnet and stay there."""
    found: dict[str, set[str]] = defaultdict(set)
    for host in hosts:
        for port_id in host.ports:
            port = live(host, port_id)
            for subnet in set(_subnets(port)) & set(_subnets({**port, **wanted[host.name].get(port_id, {})})):
                found[subnet].add(host.name)
    return found


def _expected(
    held: list[Host], wanted: Mapping[str, Mapping[int, PortValues]], unseen: Mapping[str, Unseen]
) -> dict[str, set[str]]:
    """Returns the hosts that are declared to be in each subnet, will not change, and were not seen anywhere."""
    ports = [(name, values) for name, other in unseen.items() for values in (other.wanted or {}).values()]
    for host in held:
        ports += [
            (host.name, values)
            for key, values in wanted[host.name].items()
            if key in host.ports and "address" in host.ports[key]["unread"]
        ]
    found: dict[str, set[str]] = defaultdict(set)
    for name, values in ports:
        for subnet in _subnets(values):
            found[subnet].add(name)
    return found


def find(
    hosts: list[Host],
    wanted: Mapping[str, Mapping[int, PortValues]],
    held: Mapping[str, str],
    unseen: Mapping[str, Unseen],
) -> Iterator[Split]:
    """Yields a split for each set of hosts that is left behind. `held` says why a host will refuse its change."""
    leaving: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for host in hosts:
        for old, new in _moves(host, wanted[host.name]):
            leaving[old][new].add(host.name)
    if not leaving:
        return
    settled, expected = (
        _settled(hosts, wanted),
        _expected([host for host in hosts if host.name in held], wanted, unseen),
    )
    anywhere = {name for name, other in unseen.items() if other.wanted is None}

    found: dict[frozenset[str], tuple[list[str], set[str]]] = {}
    for old, targets in sorted(leaving.items()):
        names = set().union(*targets.values())
        behind = names & held.keys()
        for new, arriving in targets.items():
            # Where the new subnet already has as many hosts, these are strays that join it.
            if len(arriving) > len(settled[new]):
                behind |= expected[new] | anywhere
        if behind and names - behind:
            subnets, movers = found.setdefault(frozenset(behind), ([], set()))
            subnets.append(old)
            movers.update(names - behind)
    for left, (subnets, movers) in found.items():
        reasons = (f"{name} ({held[name] if name in held else unseen[name].reason})" for name in sorted(left))
        yield Split(sorted(movers), f"would leave {listed(subnets, 4)} without {listed(reasons, 4)}")
