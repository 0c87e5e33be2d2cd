"""Merges the switches of rails and redundant spines into tiers, by majority, so that one bad cable changes nothing."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

# For each member of a tier, the weight of its links to each switch above it.
Links = Mapping[str, Mapping[str, int]]


def _kin(links: Links) -> dict[str, str]:
    """Maps each switch to the first of its family. Two are kin if most members of each are on the other too."""
    sizes: Counter[str] = Counter()
    shared: Counter[tuple[str, str]] = Counter()
    for switches, members in Counter(tuple(sorted(own)) for own in links.values()).items():
        sizes.update(dict.fromkeys(switches, members))
        shared.update(dict.fromkeys(itertools.combinations(switches, 2), members))
    families = {switch: [switch] for switch in sizes}
    for (one, other), members in shared.items():
        if 2 * members > max(sizes[one], sizes[other]) and families[one] is not families[other]:
            larger, smaller = sorted((families[one], families[other]), key=len, reverse=True)
            larger += smaller
            families.update(dict.fromkeys(smaller, larger))
    return {switch: min(family) for switch, family in families.items()}


def merge(links: Links) -> dict[str, list[str]]:
    """Returns each member's group as its sorted switches. The first names the group, whichever members there are."""
    kin = _kin(links)
    reach = Counter(family for own in links.values() for family in {kin[switch] for switch in own})
    chosen = {}
    for member, own in links.items():
        votes: Counter[str] = Counter()
        for switch, weight in own.items():
            votes[kin[switch]] += weight
        if votes:
            chosen[member] = min((-weight, -reach[family], family) for family, weight in votes.items())[2]

    # A switch that has lost most of its links is nobody's kin, and still belongs to its members' group.
    served = defaultdict(set)
    for member, own in links.items():
        for switch in own:
            served[switch].add(chosen[member])
    winners, groups = set(chosen.values()), defaultdict(list)
    for switch in sorted(kin):
        if kin[switch] in winners:
            groups[kin[switch]].append(switch)
        elif len(served[switch]) == 1:
            groups[min(served[switch])].append(switch)
    return {member: groups[family] for member, family in chosen.items()}


def climb(leaves: Mapping[str, list[str]], peers: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """Returns each host's tiers, from its group of leaves and the links between switches."""
    groups = {switches[0]: switches for switches in leaves.values()}
    tiers = {host: [switches[0]] for host, switches in leaves.items()}
    placed: set[str] = set()
    for level in itertools.count(1):
        placed.update(switch for switches in groups.values() for switch in switches)
        links = {
            name: Counter(peer for switch in switches for peer in peers.get(switch, ()) if peer not in placed)
            for name, switches in groups.items()
        }
        joined = Counter(switch for own in links.values() for switch in own)
        placed.update(joined)
        if level > 1:
            # Above the spines, a switch that joins nothing is a leaf of other hosts.
            links = {name: Counter({key: own[key] for key in own if joined[key] > 1}) for name, own in links.items()}
        above = merge(links)
        if not above:
            break
        for path in tiers.values():
            path.extend(above.get(path[-1], [])[:1])
        groups = {switches[0]: switches for switches in above.values()}
    return tiers
