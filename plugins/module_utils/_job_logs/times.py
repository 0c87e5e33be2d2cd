"""Reads the times of a log's lines as wall times."""

from __future__ import annotations

import re
from datetime import datetime, timezone

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,](?P<milli>\d{3}))?"
_YEAR = r"(?P<year>2\d{3})"
# The writer's own forms come before those that a launcher may put in front.
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)[-_]{_CLOCK}",
        rf"(?<![A-Za-z])[EWIF](?P<month>\d\d?)(?P<day>\d\d) {_CLOCK}",
        rf"{_YEAR}[-/](?P<month>\d\d)[-/](?P<day>\d\d)[ T]{_CLOCK}",
        rf"(?P<month>{'|'.join(_MONTHS)}) {{1,2}}(?P<day>\d\d?) {_CLOCK}(?: {_YEAR}\b)?",
        rf"\b(?P<month>\d\d)-(?P<day>\d\d) {_CLOCK}",
    )
]
# It stands for the year of a time that has none, and has every day.
_NO_YEAR = 1972
_DAY = 86400


def time_in(text: str) -> float | None:
    found = next(filter(None, (form.search(text) for form in _FORMS)), None)
    if not found:
        return None
    parts = found.groupdict()
    month = _MONTHS.index(parts["month"]) + 1 if parts["month"].isalpha() else int(parts["month"])
    day, hour, minute, second, milli = (int(parts[name] or 0) for name in ("day", "hour", "minute", "second", "milli"))
    try:
        year = int(parts.get("year") or _NO_YEAR)
        return datetime(year, month, day, hour, minute, second, milli * 1000, timezone.utc).timestamp()
    except ValueError:
        return None


def has_year(time: float) -> bool:
    return time > (_NO_YEAR - 1968) * 366 * _DAY


def with_year(time: float, modified: float, dated: float | None = None) -> float:
    """Puts a time without a year before its file's last change, and near a time that has a year."""
    if has_year(time):
        return time
    latest = min(modified + 2 * _DAY, (dated or modified) + 183 * _DAY)
    written, year = datetime.fromtimestamp(time, timezone.utc), datetime.fromtimestamp(latest, timezone.utc).year
    starts = (datetime(it, written.month, 1, tzinfo=timezone.utc).timestamp() for it in (year, year - 1))
    within_month = time - datetime(_NO_YEAR, written.month, 1, tzinfo=timezone.utc).timestamp()
    return next(start + within_month for start in starts if start + within_month <= latest)
