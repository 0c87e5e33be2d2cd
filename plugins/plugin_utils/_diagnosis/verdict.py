"""What a line of reasoning concludes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from .causes import MEANINGS
from .processes import LoggedLine, Process

Item = TypeVar("Item")


@dataclass
class Accusation:
    process: Process
    # A key of MEANINGS.
    cause: str
    # The lines that show it, each with its writer.
    lines: Sequence[tuple[Process, LoggedLine]] = ()
    # A few more words, such as the name of an exception.
    detail: str = ""
    is_whole_host: bool = False
    hca: str | None = None
    # What the gate and the history add. The first may stand for the cause's own words.
    signs: list[str] = field(default_factory=list)
    words: str = ""


@dataclass
class Verdict:
    kind: str
    culprits: list[Accusation] = field(default_factory=list)
    suspects: list[Accusation] = field(default_factory=list)
    # Without a culprit: what happened, and what would decide.
    words: str = ""
    advice: str = ""


def certain(blames: Iterable[Accusation], kind: str | None = None) -> Verdict:
    culprits = list(blames)
    return Verdict(kind or MEANINGS[culprits[0].cause].kind, culprits)


def by_host(blames: Iterable[Accusation]) -> list[Accusation]:
    """Blames a host as a whole where several of its ranks have the same fault."""
    own: dict[object, list[Accusation]] = defaultdict(list)
    for blame in blames:
        own[blame.process.host or blame.process].append(blame)
    for first, *others in own.values():
        first.is_whole_host |= any(other.process is not first.process for other in others)
    return [first for first, *__ in own.values()]


def minority(values: dict[Item, object]) -> list[Item] | None:
    """Returns those that differ from more than half, or None if no value has so many."""
    holders: dict[object, int] = defaultdict(int)
    for value in values.values():
        holders[value] += 1
    usual = max(holders, key=holders.__getitem__, default=None)
    return [item for item, value in values.items() if value != usual] if 2 * holders[usual] > len(values) else None
