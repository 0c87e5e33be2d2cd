"""Finds how the hosts' addresses follow from the numbers in their names."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import gcd
from typing import cast

from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.variables import HccnIndexRule
from .._hccn import rails
from .majority import commonest, grouped

# The numbers of a host, and the address of one of its ports.
_Point = tuple[list[int], int]


def index_rule(**values: object) -> HccnIndexRule:
    return cast(HccnIndexRule, {**dict.fromkeys(HccnIndexRule.__annotations__), **values})


def index_of(host: Host, rule: HccnIndexRule | None) -> int | None:
    try:
        return rails.host_index(host.name, host.settings["hccn_host_index"], rule, host.settings["ansible_host"])
    except Refusal:
        return None


def _slope(points: Sequence[_Point], place: int) -> int:
    """Returns how far the address moves with one of the numbers, among hosts whose other numbers are equal."""
    slopes = []
    for row in grouped(sorted(points), lambda point: (*point[0][:place], *point[0][place + 1 :])):
        # Each host also meets its second neighbour, in case the first is a stray.
        for (near, low), (far, high) in (*zip(row, row[1:]), *zip(row, row[2:])):
            distance = far[place] - near[place]
            if distance and (high - low) % distance == 0:
                slopes.append((high - low) // distance)
    return commonest(sorted(slopes, key=lambda slope: (slope <= 0, abs(slope))))[0] or 0


def _blocks(points: Sequence[_Point], weights: list[int]) -> tuple[int, int, int]:
    """Returns the size, start and gap of the blocks, where the addresses jump at regular distances."""
    rest = sorted((numbers[-1], address - sum(map(int.__mul__, numbers, weights))) for numbers, address in points)
    jumps = [(number, after - before) for (__, before), (number, after) in zip(rest, rest[1:]) if after != before]
    gap = commonest(height for __, height in jumps)[0] or 0
    starts = [number for number, height in jumps if height == gap]
    size = commonest(later - earlier for earlier, later in zip(starts, starts[1:]))[0] or 0
    return size, commonest(start % size for start in starts if size)[0] or 0, gap


def _rules(points: list[_Point], source: str | None) -> Iterator[tuple[HccnIndexRule, int]]:
    alike = grouped(points, lambda point: len(point[0]))[0]
    weights = [_slope(alike, place) for place in range(len(alike[0][0]))]
    size, start, gap = _blocks(alike, weights) if any(weights) else (0, 0, 0)
    while weights and not weights[0]:
        del weights[0]
    if step := gcd(*weights):
        yield index_rule(source=source, weights=[weight // step for weight in weights]), step
    if size:
        step = gcd(step, gap)
        blocks = {"block_size": size, "block_start": start, "block_gap": gap // step}
        yield index_rule(source=source, weights=[weight // step for weight in weights], **blocks), step


def best_numbering(hosts: Sequence[Host], addresses: Mapping[str, int]) -> tuple[HccnIndexRule | None, int] | None:
    """Returns the rule and the step that explain the most addresses. No rule means the number that a name ends in."""
    indexes = [(index_of(host, None), addresses[host.name]) for host in hosts]
    step = _slope([([index], address) for index, address in indexes if index is not None], 0)
    candidates: list[tuple[HccnIndexRule | None, int]] = [(None, step)] if step > 0 else []
    candidates += _rules([(rails.numbers_in(host.name), addresses[host.name]) for host in hosts], None)
    by_address = [(rails.numbers_in(host.settings["ansible_host"]), addresses[host.name]) for host in hosts]
    candidates += _rules(by_address, "ansible_host")

    def explained(candidate: tuple[HccnIndexRule | None, int]) -> int:
        found = ((index_of(host, candidate[0]), addresses[host.name]) for host in hosts)
        return commonest(address - index * candidate[1] for index, address in found if index is not None)[1]

    return max(candidates, key=explained, default=None)
