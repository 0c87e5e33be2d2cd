"""Folds a list of host names into ranges, such as n[01-64]."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...module_utils._rdma.probe import natural_order

_NUMBER = re.compile(r"([0-9]{1,18})")


def folded(names: Iterable[str], limit: int | None = None) -> str:
    """Returns the names as ranges. After `limit` ranges, the other hosts are only counted."""
    ranges = [(stem, run) for stem, numbers in _stems(set(names)) for run in _runs(numbers)]
    shown: dict[tuple[str, str], list[str]] = defaultdict(list)
    for stem, run in ranges[:limit]:
        shown[stem].append(f"{run[0]}-{run[-1]}" if run[1:] else run[0])
    words = [
        f"{head}[{','.join(runs)}]{tail}" if runs[1:] or "-" in runs[0] else head + runs[0] + tail
        for (head, tail), runs in shown.items()
    ]
    more = sum(len(run) for __, run in ranges[limit:]) if limit else 0
    return ", ".join(words) + (f" and {more} more" if more else "")


def inventory_ranges(names: Iterable[str]) -> list[str]:
    """Returns the names as an inventory takes them, such as n[01:64]."""
    words = []
    for (head, tail), numbers in _stems(set(names)):
        for run in _runs(numbers):
            # Ansible takes no range from 099 to 1000, and reads one in an IPv6 address as hexadecimal.
            can_fold = ":" not in head + tail and run[1:] and (len(run[0]) == len(run[-1]) or run[0][0] != "0")
            words += [f"{head}[{run[0]}:{run[-1]}]{tail}"] if can_fold else [head + number + tail for number in run]
    return words


def _stems(names: Iterable[str]) -> list[tuple[tuple[str, str], list[str]]]:
    """Groups names by the text around one number, and lists its values. It takes the number that folds best."""
    alike = defaultdict(list)
    for parts in map(_NUMBER.split, sorted(sorted(names), key=natural_order)):
        alike[tuple(parts[::2])].append(parts)
    stems: list[tuple[tuple[str, str], list[str]]] = []
    for members in alike.values():
        choices = [_around(members, index) for index in range(len(members[0]) - 2, 0, -2)]
        stems += list(min(choices, key=len).items()) if choices else [((members[0][0], ""), [""])]
    return stems


def _around(members: list[list[str]], index: int) -> dict[tuple[str, str], list[str]]:
    numbers = defaultdict(list)
    for parts in members:
        numbers["".join(parts[:index]), "".join(parts[index + 1 :])].append(parts[index])
    return numbers


def _runs(numbers: list[str]) -> Iterator[list[str]]:
    run = numbers[:1]
    for number in numbers[1:]:
        if number != str(int(run[-1]) + 1).zfill(len(run[0])):
            yield run
            run = []
        run.append(number)
    yield run
