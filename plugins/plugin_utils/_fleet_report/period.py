"""The time that a report covers."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from ...module_utils._host.errors import Refusal
from .._diagnosis.since import local_text, parse_since
from .._fleet.variables import FleetReportVariables
from .._incidents.spells import KEPT

_DEFAULT = timedelta(days=30)
_MONTH = re.compile(r"(2[0-9]{3})[-/](0?[1-9]|1[0-2])")
_MOST_DAYS = 100


class Period(NamedTuple):
    """In seconds since 1970. `until` is the first second that is outside."""

    since: int
    until: int

    def has(self, time: int) -> bool:
        return self.since <= time < self.until

    def meets(self, start: int, end: int | None) -> bool:
        return start < self.until and (end is None or end >= self.since)

    def steps(self) -> list[int]:
        """Returns the start of each of the controller's days, or of each seventh in a long period."""
        first, last = (datetime.fromtimestamp(time).date() for time in (self.since, self.until - 1))
        days, midnight = (last - first).days + 1, datetime(first.year, first.month, first.day)
        starts = (midnight + timedelta(day) for day in range(0, days, 1 if days <= _MOST_DAYS else 7))
        return [max(int(start.timestamp()), self.since) for start in starts]


def _month(text: str, now: int) -> Period:
    today = datetime.fromtimestamp(now)
    if found := _MONTH.fullmatch(text):
        months = int(found[1]) * 12 + int(found[2]) - 1
    elif text.lower() in ("this", "last"):
        months = today.year * 12 + today.month - 1 - (text.lower() == "last")
    else:
        raise Refusal(f"fleet_report_month is {text!r}. Give a month such as 2026-12, or last or this")
    since, until = (int(datetime(it // 12, it % 12 + 1, 1).timestamp()) for it in (months, months + 1))
    if since >= now:
        raise Refusal(f"fleet_report_month is {text!r}, which is in the future. The controller has {local_text(now)}")
    return Period(since, min(until, now))


def _time(value: object, now: int, name: str) -> float | None:
    return parse_since(f"{value}-01" if _MONTH.fullmatch(str(value)) else value, now, name)


def period_of(settings: FleetReportVariables, now: int) -> Period:
    month, first, last = settings["fleet_report_month"], settings["fleet_report_since"], settings["fleet_report_until"]
    if month and (first, last) != (None, None):
        raise Refusal("fleet_report_month is a whole period. Give it without fleet_report_since and fleet_report_until")
    since, until = _time(first, now, "fleet_report_since"), _time(last, now, "fleet_report_until")
    until = now if until is None else until
    since = until - _DEFAULT.total_seconds() if since is None else since
    period = _month(month, now) if month else Period(int(since), int(until))
    if period.since >= period.until:
        raise Refusal(f"fleet_report_since is {local_text(since)}, which is not before the end, {local_text(until)}")
    if period.since < now - KEPT.total_seconds():
        raise Refusal(f"The period begins at {local_text(period.since)}, and the history keeps only three years")
    return period
