"""Orders hosts into waves: idle ones first, by generation, a canary first, one domain at a time, within the budget."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from ...module_utils._rdma.probe import natural_order


@dataclass(frozen=True)
class Candidate:
    name: str
    generation: str
    domain: str | None = None
    # Out of service already, so its turn takes nothing from the budget.
    is_down: bool = False
    # An earlier roll has left it out of service, and it returns with its wave.
    is_resumed: bool = False
    was_canary: bool = False
    # Its target is not the one that the earlier roll's canary has tried.
    is_retargeted: bool = False
    # Seconds until its jobs must end. None if it is idle.
    busy_for: float | None = None


class Wave(TypedDict):
    generation: str
    domain: str | None
    hosts: list[str]
    canary: bool
    resumed: bool


class NoRoomError(Refusal):
    """The hosts that are down use up the budget."""


def by_domain(candidates: Iterable[Candidate], order: Sequence[str]) -> list[list[Candidate]]:
    """Returns the groups that may share a wave, in their order. A group of busy hosts ranks by its earliest end."""

    def place(one: Candidate) -> tuple[object, ...]:
        turn = one.busy_for is not None, order.index(one.generation), one.busy_for or 0
        domain = natural_order(one.domain or ""), one.domain or ""
        # A host in service makes the better canary, since it was fit for jobs.
        return turn, domain, one.is_down, natural_order(one.name), one.name

    groups: dict[object, list[Candidate]] = {}
    for one in sorted(candidates, key=place):
        groups.setdefault((one.busy_for is None, one.generation, one.domain), []).append(one)
    return list(groups.values())


def next_size(sizes: Mapping[str, int], generation: str) -> int:
    """Returns the most hosts in a wave. `sizes` has the largest wave so far of each generation that had its canary."""
    return 2 * sizes[generation] if generation in sizes else 1


def _resumed_waves(candidates: Sequence[Candidate], order: Sequence[str]) -> Iterator[Wave]:
    untried = {one.generation for one in candidates if one.is_retargeted}
    for group in by_domain(candidates, order):
        generation, domain, hosts = group[0].generation, group[0].domain, [one.name for one in group]
        if generation in untried:
            untried.remove(generation)
            yield Wave(generation=generation, domain=domain, hosts=[hosts.pop(0)], canary=True, resumed=True)
        if hosts:
            was_canary = any(one.was_canary for one in group)
            yield Wave(generation=generation, domain=domain, hosts=hosts, canary=was_canary, resumed=True)


def plan_waves(candidates: Sequence[Candidate], order: Sequence[str], budget: int, others_down: int) -> list[Wave]:
    waves = list(_resumed_waves([one for one in candidates if one.is_resumed], order))
    fresh = [one for one in candidates if not one.is_resumed]
    room = budget - others_down - sum(one.is_down for one in fresh)
    if room < 1 and not all(one.is_down for one in fresh):
        raise NoRoomError
    sizes: dict[str, int] = {}
    for group in map(deque, by_domain(fresh, order)):
        generation, domain = group[0].generation, group[0].domain
        while group:
            limit = next_size(sizes, generation)
            hosts: list[str] = []
            while group and len(hosts) < limit and (group[0].is_down or len(hosts) < room):
                hosts.append(group.popleft().name)
            is_canary = generation not in sizes
            waves.append(Wave(generation=generation, domain=domain, hosts=hosts, canary=is_canary, resumed=False))
            sizes[generation] = max(sizes.get(generation, 0), len(hosts))
    return waves


def fitting(names: Iterable[str], down: Collection[str], budget: int) -> list[str]:
    """Returns the hosts that can go out now within the budget. One that is down already takes no room."""
    room, admitted = budget - len(down), []
    for name in names:
        if name in down:
            admitted.append(name)
        elif room > 0:
            admitted.append(name)
            room -= 1
    return admitted
