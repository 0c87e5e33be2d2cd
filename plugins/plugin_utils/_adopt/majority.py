"""Which of the values that like hosts have are standards, and which are faults."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")
Value = TypeVar("Value", bound=Hashable)
# Fewer hosts cannot outvote a fault.
QUORUM = 3


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Returns the groups, the largest first."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return sorted(groups.values(), key=len, reverse=True)


def commonest(values: Iterable[Value]) -> tuple[Value | None, int]:
    return next(iter(Counter(values).most_common(1)), (None, 0))


def is_batch(count: int, largest: int) -> bool:
    """Returns whether so many hosts, beside the largest group, are likelier another delivery than a fault."""
    return count >= QUORUM and 4 * count >= largest


def standards(votes: Iterable[Value | None]) -> list[Value]:
    """Returns the values of the majority and of each batch, the commonest first. None is no vote."""
    counts = Counter(vote for vote in votes if vote is not None).most_common()
    total = sum(count for __, count in counts)
    return [value for value, count in counts if 2 * count > total or is_batch(count, counts[0][1])]


def no_less(votes: Mapping[str, Value | None], usual: list[Value], size: Callable[[Value], int]) -> dict[str, Value]:
    """Returns each host's value. One that is not `usual` gives way to the next larger, so having more is no fault."""
    largest = max((vote for vote in votes.values() if vote is not None), key=size, default=None)
    if largest is None:
        return {}
    usual, settled = usual or [largest], {}
    for name, vote in votes.items():
        if vote is None or vote in usual:
            settled[name] = usual[0] if vote is None else vote
        else:
            settled[name] = min((value for value in usual if size(value) > size(vote)), key=size, default=vote)
    return settled
