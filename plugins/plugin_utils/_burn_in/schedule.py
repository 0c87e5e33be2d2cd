"""Chooses the disjoint pairs of the next round.

Ports first meet within their leaf, where no uplink can slow them. Those that are not cleared then meet good ports,
while one pair of good ports for each leaf tries its uplinks. So the number of rounds does not grow with the fleet.
"""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence

from .evidence import Evidence, LoadedPort, SpeedLimits, Trial

MAX_ROUNDS = 4
# How far a search for a partner looks. It passes the ports of one host and all earlier partners.
_NEAR = 24

Pair = tuple[int, int]
Key = Callable[[LoadedPort], Hashable]


def next_pairs(
    ports: Sequence[LoadedPort],
    trials: Sequence[Trial],
    limits: SpeedLimits,
    away: Collection[str] = (),
    unfit: Collection[int] = (),
) -> list[Pair]:
    """Returns the next pairs, or none if more would tell nothing. It leaves out `away` hosts and `unfit` ports."""
    number = 1 + max((trial.round for trial in trials), default=0)
    if number > MAX_ROUNDS:
        return []
    known = Evidence(ports, trials, limits)
    plan = _Round(known, (index for index, port in enumerate(ports) if port.host not in away and index not in unfit))
    good = sorted(known.good)
    suspects = [index for index in range(len(ports)) if index not in known.good and not known.is_slow_port(index)]

    plan.give_partners(suspects, good, lambda port: (port.rail, port.leaf))
    plan.give_partners(suspects, good, lambda port: (port.reach, port.leaf or port.rail))
    plan.give_partners(suspects, [it for it in good if ports[it].leaf in known.sound_leaves], lambda port: port.rail)
    plan.give_partners(suspects, good, lambda port: port.rail)
    plan.give_partners(suspects, good, lambda port: port.reach)
    plan.pair_up(suspects, lambda port: (port.rail, port.leaf))
    plan.pair_up(suspects, lambda port: port.rail)
    plan.cross_leaves(good, number)
    return plan.pairs


class _Round:
    def __init__(self, known: Evidence, free: Iterable[int]) -> None:
        self._known, self._ports, self._free = known, known.ports, set(free)
        self.pairs: list[Pair] = []

    def _groups(self, members: Iterable[int], key: Key) -> dict[Hashable, list[int]]:
        groups = defaultdict(list)
        for index in filter(self._free.__contains__, members):
            groups[key(self._ports[index])].append(index)
        return groups

    def _join(self, one: int, candidates: Iterable[int]) -> int | None:
        """Pairs a port with the first new partner on another host. Within one host, traffic may bypass the cable."""
        for other in candidates:
            if self._ports[one].host != self._ports[other].host and frozenset((one, other)) not in self._known.met:
                self._free -= {one, other}
                self.pairs.append((min(one, other), max(one, other)))
                return other
        return None

    def give_partners(self, suspects: list[int], good: list[int], key: Key) -> None:
        """Pairs each suspect with the nearest good port in the inventory, which is likeliest to share its leaf."""
        waiting = self._groups(suspects, key)
        pools = self._groups(good, key) if waiting else {}
        for group, members in waiting.items():
            pool = pools.get(group, [])
            for index in members:
                place = bisect(pool, index)
                near = sorted((abs(other - index), other) for other in pool[max(place - _NEAR, 0) : place + _NEAR])
                taken = self._join(index, (other for __, other in near))
                if taken is not None:
                    del pool[bisect(pool, taken) - 1]

    def pair_up(self, suspects: list[int], key: Key) -> None:
        for count, members in enumerate(self._groups(suspects, key).values()):
            if len(members) % 2:
                # Another host rests on each rail, so that one slow host is not in every pair.
                members.append(members.pop(count % len(members)))
            single: list[int] = []
            for index in members:
                taken = self._join(index, single[-_NEAR:])
                if taken is None:
                    single.append(index)
                else:
                    single.remove(taken)

    def cross_leaves(self, good: list[int], number: int) -> None:
        """Adds one pair across the uplinks of each leaf. Two could be hashed onto one uplink and halve each other."""
        known = self._known
        used: set[str] = set()
        for members in self._groups(good, lambda port: port.rail).values():
            leaves = {
                leaf: own[number % len(own)]
                for leaf, own in self._groups(members, lambda port: port.leaf).items()
                if isinstance(leaf, str) and leaf not in used and not known.has_slow_uplinks(leaf)
            }
            sound = [leaf for leaf in leaves if leaf in known.sound_leaves]
            # Leaves without a slow pair are the likelier to clear the others.
            doubted = sorted(leaves.keys() - sound, key=lambda leaf: (len(known.slow_crossings.get(leaf, ())), leaf))
            while doubted:
                leaf = doubted.pop()
                taken = self._join(leaves[leaf], (leaves[other] for other in (*sound, *doubted)))
                if taken is not None:
                    mate = str(self._ports[taken].leaf)
                    (sound if mate in known.sound_leaves else doubted).remove(mate)
                    used.update((leaf, mate))
