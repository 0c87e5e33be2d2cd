"""Reduces failed pings to the fewest and smallest causes that explain them."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Tuple

from .ports import End

Pair = Tuple[End, End]
# From the smallest to the largest. Where two explain the same pings, the smaller wins.
PORT, HOST, LEAF_PAIR, UPLINK, LEAF, PATH = range(6)


@dataclass(frozen=True)
class FabricCause:
    kind: int
    name: str
    hosts: tuple[str, ...]
    failed: int
    # Other suspects that explain exactly the same pings.
    rivals: tuple[str, ...] = ()
    # The hosts of one of its failed pings.
    ends: tuple[str, ...] = ()


def find_causes(reached: dict[Pair, bool]) -> list[FabricCause]:
    pings: dict[tuple[int, str], set[Pair]] = defaultdict(set)
    owners: dict[tuple[int, str], set[tuple[int, str]]] = defaultdict(set)
    members: dict[tuple[int, str], set[str]] = defaultdict(set)
    for pair in reached:
        crosses = pair[0].leaf != pair[1].leaf and pair[0].leaf and pair[1].leaf
        for end in pair:
            suspects = [(PORT, str(end)), (HOST, end.host), *([(LEAF, end.leaf)] if end.leaf else [])]
            if crosses:
                suspects += [
                    (UPLINK, str(end.leaf)),
                    (LEAF_PAIR, " and ".join(sorted(str(side.leaf) for side in pair))),
                ]
            for suspect in suspects:
                pings[suspect].add(pair)
                # A fault of a leaf hits all its hosts, also those whose own pings stay below it.
                owners[suspect].add((HOST, end.host) if suspect[0] in (PORT, HOST) else (LEAF, str(end.leaf)))
            members[HOST, end.host].add(end.host)
            members[LEAF, str(end.leaf)].add(end.host)

    # A suspect is cleared by any ping that passes through it.
    groups: dict[frozenset[Pair], list[tuple[int, str]]] = defaultdict(list)
    for suspect in sorted(pings):
        if not any(map(reached.get, pings[suspect])):
            groups[frozenset(pings[suspect])].append(suspect)
    chosen = _smallest_cover(groups)
    causes = []
    for explained in chosen:
        equals = [suspect for suspect in groups[explained] if suspect[0] == groups[explained][0][0]]
        for kind, name in equals:
            rivals = tuple(other for __, other in equals if other != name)
            hosts = sorted({host for owner in owners[kind, name] for host in members[owner]})
            causes.append(FabricCause(kind, name, tuple(hosts), len(explained), rivals, min(map(_hosts_of, explained))))
    covered = {pair for explained in chosen for pair in explained}
    unexplained = (pair for pair, passed in reached.items() if not passed and pair not in covered)
    paths = (
        FabricCause(PATH, f"{pair[0]} to {pair[1]}", _hosts_of(pair), 1, ends=_hosts_of(pair)) for pair in unexplained
    )
    return [*causes, *paths]


def _hosts_of(pair: Pair) -> tuple[str, str]:
    return pair[0].host, pair[1].host


def _smallest_cover(groups: dict[frozenset[Pair], list[tuple[int, str]]]) -> list[frozenset[Pair]]:
    chosen = []
    times: Counter[Pair] = Counter()
    for explained in sorted(groups, key=lambda explained: (-len(explained), groups[explained][0])):
        if not all(times[pair] for pair in explained):
            chosen.append(explained)
            times.update(explained)
    # A large suspect that was chosen first may turn out to be only the sum of smaller ones.
    for explained in sorted(chosen, key=lambda explained: groups[explained][0], reverse=True):
        if all(times[pair] > 1 for pair in explained):
            chosen.remove(explained)
            times.subtract(explained)
    return chosen
