"""The content of fleet-report.json."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...module_utils._rdma.probe import natural_order
from .._incidents.ledger import LedgerEntry
from .._incidents.spells import ABSENT, DOWN, SERVICE, Spell
from . import parts
from .course import Downtime, course_of, downtimes
from .parts import time_text
from .period import Period
from .tally import Cost, Figures, Tally, hours

SCHEMA = 1
GROUPS = ("generation", "driver", "firmware", "rack")
NOT_KNOWN = "not known"


class OpenOutage(TypedDict):
    host: str
    since: str
    # Up to the end of the period.
    hours: float
    rules: list[str]


class FleetReport(TypedDict):
    schema: int
    # Times are in ISO 8601, in the controller's zone.
    created: str
    since: str
    until: str
    notes: list[str]
    fleet: Figures
    open_outages: list[OpenOutage]
    causes: list[Cost]
    groups: dict[str, list[Figures]]
    repeat_offenders: list[parts.Offender]
    worsening: list[parts.WorseningRow]
    # Each day, or each week of a long period.
    timeline: list[Figures]
    hosts: list[Figures]
    incidents: list[parts.IncidentRow]


class _Books:
    """Each second and each failure goes into one tally of each kind."""

    def __init__(self, period: Period) -> None:
        self._period, self.steps = period, period.steps()
        self._ends = [*self.steps[1:], period.until]
        self.fleet, self.timeline = Tally(), [Tally() for __ in self.steps]
        self.by: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
        self.open: list[OpenOutage] = []

    def _tallies(self, host: str, spell: Spell) -> list[Tally]:
        return [self.fleet, self.by["host"][host], *(self.by[it][getattr(spell, it) or NOT_KNOWN] for it in GROUPS)]

    def _step(self, time: int) -> int:
        return bisect_right(self.steps, time) - 1

    def add_spell(self, host: str, spell: Spell) -> None:
        start, end = max(spell.start, self._period.since), min(spell.end, self._period.until)
        if start >= end or spell.state == ABSENT:
            return
        for tally in self._tallies(host, spell):
            tally.add(host, spell, end - start)
        for step in range(self._step(start), self._step(end - 1) + 1):
            self.timeline[step].add(host, spell, min(end, self._ends[step]) - max(start, self.steps[step]))
        if spell.state in DOWN or (spell.state == SERVICE and spell.fenced):
            for cause in (causes := spell.causes or [NOT_KNOWN]):
                self.by["cause"][cause].add(host, spell, (end - start) / len(causes))

    def add_downtime(self, host: str, down: Downtime) -> None:
        period, start = self._period, down.first.start
        if period.has(start):
            causes = (self.by["cause"][cause] for cause in down.causes)
            for tally in (*self._tallies(host, down.first), self.timeline[self._step(start)], *causes):
                tally.failures += 1
                tally.hosts.add(host)
        if down.end and period.has(down.end) and down.repair_seconds is not None:
            for tally in (*self._tallies(host, down.first), self.timeline[self._step(down.end)]):
                tally.repair_seconds.append(down.repair_seconds)
        if start < period.until <= (down.end or period.until):
            so_far = hours(period.until - start)
            self.open.append({"host": host, "since": time_text(start), "hours": so_far, "rules": sorted(down.causes)})

    def ranked(self, kind: str) -> list[Figures]:
        found = [self.by[kind][name].figures(name) for name in sorted(self.by[kind], key=natural_order)]
        return sorted(found, key=_by_cost if kind == "host" else lambda it: (-it["failures"], -it["hosts"]))


def _by_cost(row: Cost) -> tuple[float, float]:
    return -row["lost_chip_hours"], -row["lost_host_hours"]


def report_of(entries: Mapping[str, LedgerEntry], period: Period, now: int, notes: Sequence[str] = ()) -> FleetReport:
    books, faults = _Books(period), parts.faults_of(entries)
    for host, entry in entries.items():
        course = course_of(entry["spells"], now) if "spells" in entry else []
        for spell in course:
            books.add_spell(host, spell)
        for down in downtimes(course):
            books.add_downtime(host, down)
    return {
        "schema": SCHEMA,
        "created": time_text(now),
        "since": time_text(period.since),
        "until": time_text(period.until),
        "notes": list(notes),
        "fleet": books.fleet.figures("fleet"),
        "open_outages": sorted(books.open, key=lambda it: -it["hours"]),
        "causes": sorted((tally.cost(name) for name, tally in books.by["cause"].items()), key=_by_cost),
        "groups": {kind: books.ranked(kind) for kind in GROUPS},
        "repeat_offenders": parts.offenders(faults, period),
        "worsening": parts.worsening(entries, period),
        "timeline": [tally.figures(time_text(start)[:10]) for start, tally in zip(books.steps, books.timeline)],
        "hosts": books.ranked("host"),
        "incidents": parts.incidents(faults, period),
    }
