"""Chooses pings whose number grows linearly with the ports, yet which tell a port from a host and from a leaf."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from .._fleet.host import Host
from .ports import End, pingable_ends

# Each port pings its next two peers, so that four pings depend on it and no peer shares them all.
_RING_STEPS = (1, 2)
_LEAF_PINGS_PER_PORT = 2


@dataclass
class PingPlan:
    pairs: list[tuple[End, End]] = field(default_factory=list)
    # The ports of rails with more leaf pairs than the budget covers.
    partly_covered: list[End] = field(default_factory=list)


def plan_pings(ends: list[End]) -> PingPlan:
    rails = defaultdict(list)
    for end in ends:
        rails[end.rail].append(end)
    plan = PingPlan()
    for rail in rails.values():
        rail.sort(key=lambda end: (end.leaf or "", end.host))
        ring = ((end, rail[(index + step) % len(rail)]) for index, end in enumerate(rail) for step in _RING_STEPS)
        crossings, is_complete = _leaf_pairs(rail)
        plan.pairs += (pair for pair in dict.fromkeys((*ring, *crossings)) if pair[0].address != pair[1].address)
        if not is_complete:
            plan.partly_covered += rail
    return plan


def sent_pairs(hosts: list[Host]) -> list[tuple[End, End]]:
    """Returns the pings that the hosts have sent, from and to ports that are on one rail now."""
    ends = pingable_ends(hosts)
    sources, targets = (
        {(end.host, end.physical_id): end for end in ends},
        {(end.rail, end.address): end for end in ends},
    )
    sent = ((sources.get((it.name, ping["physical_id"])), ping["address"]) for it in hosts for ping in it.pings or ())
    return [(end, targets[end.rail, address]) for end, address in sent if end and (end.rail, address) in targets]


def drop_stale_pings(hosts: list[Host]) -> None:
    """A slice pings the addresses of earlier snapshots. One that no port has any longer says nothing of the sender."""
    valid = {(source.host, source.physical_id, target.address) for source, target in sent_pairs(hosts)}
    for host in hosts:
        host.pings = host.pings and [it for it in host.pings if (host.name, it["physical_id"], it["address"]) in valid]


def _leaf_pairs(rail: list[End]) -> tuple[list[tuple[End, End]], bool]:
    """Returns pings from each leaf to those at distance 1, 2 and so on, and whether they cover every pair."""
    members = defaultdict(list)
    for end in rail:
        if end.leaf:
            members[end.leaf].append(end)
    leaves, farthest = list(members.values()), len(members) // 2
    pairs = []
    for index, ports in enumerate(leaves):
        for distance in range(1, min(farthest, _LEAF_PINGS_PER_PORT * len(ports)) + 1):
            others = leaves[(index + distance) % len(leaves)]
            pairs.append((ports[distance % len(ports)], others[distance % len(others)]))
    return pairs, all(farthest <= _LEAF_PINGS_PER_PORT * len(ports) for ports in leaves)
