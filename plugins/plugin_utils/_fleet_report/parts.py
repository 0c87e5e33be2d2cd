"""The incidents of a period, the parts that have failed more than once, and those that are getting worse."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import TypedDict

from .._incidents.archive import PastIncident, Worsening
from .._incidents.ledger import LedgerEntry
from .._incidents.sight import label
from .._rules.engine import BLOCKING
from .period import Period

Faults = Sequence[tuple[str, PastIncident]]


class PartRow(TypedDict):
    host: str
    part: str
    # Of the board or the HCA, and then of the optic.
    serials: list[str]
    since: str
    until: str | None


class IncidentRow(PartRow):
    rule: str
    how: str | None


class WorseningRow(PartRow):
    evidence: str


class Offender(TypedDict):
    # Empty for a whole host, and for a part that gives no serial.
    serials: list[str]
    places: list[str]
    # Up to the end of the period, and of those the ones that began in it.
    faults: int
    faults_in_period: int
    rules: list[str]
    since: str


def time_text(seconds: int) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat()


def _row(host: str, part: str, one: PastIncident | Worsening) -> PartRow:
    serials, until = list(filter(None, one.serials)), time_text(one.end) if one.end else None
    return {"host": host, "part": part, "serials": serials, "since": time_text(one.start), "until": until}


def faults_of(entries: Mapping[str, LedgerEntry]) -> Faults:
    """Returns each incident that has blocked, oldest first. A host's own record may bring back one that has lapsed."""
    found = {}
    for host, entry in entries.items():
        present = (PastIncident.of(it) for it in entry.get("incidents", ()) if it["severity"] in BLOCKING)
        for it in (*map(PastIncident._make, entry.get("ended", ())), *present):
            found[host, it.rule, it.part, it.start] = host, it
    return sorted(found.values(), key=lambda it: it[1].start)


def incidents(faults: Faults, period: Period) -> list[IncidentRow]:
    within = ((host, it) for host, it in faults if period.meets(it.start, it.end))
    return [{**_row(host, label(it.part), it), "rule": it.rule, "how": it.how} for host, it in within]


def _starts(faults: Faults) -> Iterator[int]:
    """Yields when each fault began. Several rules may find one fault, so incidents that overlap count once."""
    end = 0.0
    for __, it in faults:
        if it.start > end:
            yield it.start
        end = max(end, it.end or float("inf"))


def offenders(faults: Faults, period: Period) -> list[Offender]:
    """A link's fault counts for its board and for its optic, which share a row while they share all faults."""
    # By serial, or else by host and part.
    numbers: dict[object, list[int]] = defaultdict(list)
    for number, (host, it) in enumerate(faults):
        keys: Iterable[object] = dict.fromkeys(filter(None, it.serials)) or [(host, it.part)]
        for key in keys:
            numbers[key] += [number] if it.start < period.until else []
    sharing: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for key, own_numbers in numbers.items():
        sharing[tuple(own_numbers)] += [key] if isinstance(key, str) else []
    found: list[Offender] = []
    for shared, names in sharing.items():
        own = [faults[number] for number in shared]
        starts = list(_starts(own))
        if len(starts) > 1 and any(map(period.has, starts)):
            found.append(
                {
                    "serials": names,
                    "places": list(dict.fromkeys(f"{host}: {label(it.part)}" for host, it in own)),
                    "faults": len(starts),
                    "faults_in_period": sum(map(period.has, starts)),
                    "rules": sorted({it.rule for __, it in own}),
                    "since": time_text(starts[0]),
                }
            )
    return sorted(found, key=lambda it: (-it["faults_in_period"], -it["faults"]))


def worsening(entries: Mapping[str, LedgerEntry], period: Period) -> list[WorseningRow]:
    """The latest warning comes first."""
    rows = [(host, Worsening(*row)) for host, entry in entries.items() for row in entry.get("worsening", ())]
    rows = sorted((row for row in rows if period.meets(row[1].start, row[1].end)), key=lambda row: -row[1].end)
    return [{**_row(host, it.what, it), "evidence": it.evidence} for host, it in rows]
