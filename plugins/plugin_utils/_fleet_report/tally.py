"""Adds up the time and the failures of some hosts, and makes figures of them."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean, median
from typing import TypedDict

from .._incidents.spells import DOWN, PLANNED, SERVICE, UNOBSERVED, Spell

FENCED = "fenced"
STATES = (SERVICE, *DOWN, PLANNED, UNOBSERVED)
# Chance alone moves a count of ten by about a third.
SMALL = 10


class Cost(TypedDict):
    name: str
    hosts: int
    failures: int
    # Without planned work.
    lost_host_hours: float
    lost_chip_hours: float


class Figures(Cost):
    """Each share, rate and mean is null where there is nothing to take it of."""

    availability: float | None
    availability_without_planned: float | None
    chip_availability: float | None
    host_days_in_service: float
    failures_per_1000_host_days: float | None
    host_days_between_failures: float | None
    is_small_sample: bool
    repairs: int
    mean_hours_to_repair: float | None
    median_hours_to_repair: float | None
    host_hours: dict[str, float]
    chip_hours: dict[str, float]


def hours(seconds: float) -> float:
    return round(seconds / 3600, 3)


def _ratio(part: float, whole: float, digits: int) -> float | None:
    return round(part / whole, digits) if whole else None


class Tally:
    def __init__(self) -> None:
        self.hosts: set[str] = set()
        self.failures = 0
        self.repair_seconds: list[int] = []
        self._host: dict[str, float] = defaultdict(float)
        self._chip: dict[str, float] = defaultdict(float)

    def add(self, host: str, spell: Spell, seconds: float) -> None:
        self.hosts.add(host)
        self._host[spell.state] += seconds
        self._chip[spell.state] += seconds * (spell.chips - spell.fenced * (spell.state == SERVICE))
        self._chip[FENCED] += seconds * spell.fenced * (spell.state == SERVICE)

    def cost(self, name: str) -> Cost:
        return {
            "name": name,
            "hosts": len(self.hosts),
            "failures": self.failures,
            "lost_host_hours": hours(sum(self._host[state] for state in DOWN)),
            "lost_chip_hours": hours(sum(self._chip[state] for state in (*DOWN, FENCED))),
        }

    def figures(self, name: str) -> Figures:
        served, repairs = self._host[SERVICE], self.repair_seconds
        seen, chips_seen = (sum(it.values()) - it[UNOBSERVED] for it in (self._host, self._chip))
        days, unplanned = served / 86400, seen - self._host[PLANNED]
        # A hold is known without a gate, and service is not. So holds alone would pass for a fleet that is all down.
        if not served and seen < self._host[UNOBSERVED]:
            seen = chips_seen = unplanned = 0
        return {
            **self.cost(name),
            "availability": _ratio(served, seen, 6),
            "availability_without_planned": _ratio(served, unplanned, 6),
            "chip_availability": _ratio(self._chip[SERVICE], chips_seen, 6),
            "host_days_in_service": round(days, 3),
            # The minutes between two runs would give a rate of millions.
            "failures_per_1000_host_days": _ratio(1000 * self.failures, days, 2) if days >= 1 else None,
            "host_days_between_failures": _ratio(days, self.failures, 2) if days >= 1 else None,
            "is_small_sample": self.failures < SMALL,
            "repairs": len(repairs),
            "mean_hours_to_repair": hours(fmean(repairs)) if repairs else None,
            "median_hours_to_repair": hours(median(repairs)) if repairs else None,
            "host_hours": {state: hours(self._host[state]) for state in STATES},
            "chip_hours": {state: hours(self._chip[state]) for state in (*STATES, FENCED)},
        }
