"""Orders hosts into waves: by generation, a canary first, one failure domain at a time, within the budget."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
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


class Wave(TypedDict):
    generation: str
    domain: str | None
    hosts: list[str]
    canary: bool
    resumed: bool


class NoRoomError(Refusal):
    """The hosts that are down use up the budget."""


def _by_domain(candidates: Iterable[Candidate], order: Sequence[str]) -> list[list[Candidate]]:
    def place(one: Candidate) -> tuple[object, ...]:
        domain = natural_order(one.domain or ""), one.domain or ""
        # A host in service makes the better canary, since it was fit for jobs.
        return order.index(one.generation), domain, one.is_down, natural_order(one.name), one.name

    ordered = sorted(candidates, key=place)
    return [list(group) for __, group in itertools.groupby(ordered, lambda one: (one.generation, one.domain))]


def _resumed_waves(candidates: Sequence[Candidate], order: Sequence[str]) -> Iterator[Wave]:
    untried = {one.generation for one in candidates if one.is_retargeted}
    for group in _by_domain(candidates, order):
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
    for group in map(deque, _by_domain(fresh, order)):
        generation, domain = group[0].generation, group[0].domain
        while group:
            limit = 2 * sizes[generation] if generation in sizes else 1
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
