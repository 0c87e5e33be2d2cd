"""Diffs, each shown once for all hosts that have it."""

from __future__ import annotations

import difflib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from ...module_utils._facts.typed import Untyped
from .._fleet.folding import folded
from .lines import Line, Tone

_TONES: dict[str, Tone] = {"+": "diff_add", "-": "diff_remove", "@": "diff_lines"}
_NOT_SHOWN = {
    "dst_binary": "the old file is binary",
    "src_binary": "the new file is binary",
    "dst_larger": "the old file is too large",
    "src_larger": "the new file is too large",
}


class Diff(NamedTuple):
    # Of the old and the new side.
    names: tuple[str, ...]
    lines: tuple[str, ...]


def diffs_of(result: Untyped) -> list[Diff]:
    given = result.get("diff") or []
    entries = given if isinstance(given, list) else [given]
    found = (_diff(one if isinstance(one, dict) else {"prepared": one}) for one in entries)
    return [diff for diff in found if diff.lines]


def _diff(given: Untyped) -> Diff:
    names = tuple(str(given.get(f"{side}_header", "")) for side in ("before", "after"))
    lines = [f"There is no diff, because {cause}" for key, cause in _NOT_SHOWN.items() if key in given]
    if "before" in given and "after" in given:
        old, new = (f"{side}: {name}" if name else side for side, name in zip(("before", "after"), names))
        lines += difflib.unified_diff(_side(given["before"]), _side(given["after"]), old, new, lineterm="")
    lines += str(given.get("prepared") or "").splitlines()
    return Diff(names, tuple(lines))


def _side(value: object) -> list[str]:
    if not isinstance(value, str):
        return [] if value is None else json.dumps(value, sort_keys=True, indent=4, default=str).split("\n")
    *lines, rest = value.split("\n")
    return [*lines, rest, "\\ No newline at end of file"] if rest else lines


class FoldedDiffs:
    """Diffs that differ only in numbers, such as addresses, are one. A line that differs names its hosts."""

    def __init__(self) -> None:
        self._groups: dict[tuple[Diff, int], dict[str, Diff]] = defaultdict(dict)

    def add(self, host: str, diff: Diff) -> None:
        shape = Diff(diff.names, tuple(re.sub(r"[0-9]+", "0", line) for line in diff.lines))
        # A loop can give one host the same shape again.
        groups = (self._groups[shape, turn] for turn in count())
        next(group for group in groups if host not in group)[host] = diff

    def __iter__(self) -> Iterator[tuple[frozenset[str], list[Line]]]:
        for group in self._groups.values():
            hosts = sorted(group)
            rows = zip(*(group[host].lines for host in hosts))
            yield frozenset(hosts), [line for texts in rows for line in _row(hosts, texts)]


def _row(hosts: list[str], texts: tuple[str, ...]) -> Iterator[Line]:
    holders = defaultdict(list)
    for host, text in zip(hosts, texts):
        holders[text].append(host)
    for text, own in holders.items():
        yield Line(f"{folded(own)} | {text}" if len(holders) > 1 else text, _TONES.get(text[:1], "plain"))
