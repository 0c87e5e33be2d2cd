"""What a line of reasoning concludes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..causes import MEANINGS
from ..inquiry import Sign
from ..processes import Process, Said

# More are of no use to a person.
MAX_PARTIES = 64


@dataclass
class Accusation:
    process: Process
    # A key of MEANINGS.
    cause: str
    # The lines that show it.
    lines: Sequence[Said] = ()
    # A few more words, such as the name of an exception, or words in place of the cause's own.
    detail: str = ""
    words: str = ""
    is_whole_host: bool = False
    hca: str | None = None
    # What the gate and the history add, and which of that explains it.
    signs: list[Sign] = field(default_factory=list)
    explanation: Sign | None = None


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


def one_host(blames: Iterable[Accusation], kind: str) -> Verdict:
    """Several hosts seldom fail at once by themselves, so those are only suspects, with this class."""
    hosts = by_host(blames)
    return certain(hosts) if len(hosts) == 1 else Verdict(kind, suspects=hosts)


def by_host(blames: Iterable[Accusation]) -> list[Accusation]:
    """Blames a host as a whole where several of its ranks have the same fault."""
    own: dict[object, list[Accusation]] = defaultdict(list)
    for blame in blames:
        own[blame.process.host or blame.process].append(blame)
    for first, *others in own.values():
        first.is_whole_host |= any(other.process is not first.process for other in others)
    return [blames[0] for blames in own.values()]


def minority(values: Mapping[Process, object]) -> list[Process] | None:
    """Returns those that differ from more than half, or None if no value has so many."""
    ((usual, holders),) = Counter(values.values()).most_common(1)
    return [process for process, value in values.items() if value != usual] if 2 * holders > len(values) else None


def raised(process: Process) -> Accusation:
    line = process.said("exception")[-1]
    return Accusation(process, "exception", [(process, line)], line.fields["exception"])
