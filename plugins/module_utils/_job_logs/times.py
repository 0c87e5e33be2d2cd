"""Reads the times of a log's lines as wall times."""

from __future__ import annotations

import re
from datetime import datetime, timezone

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,](?P<milli>\d{3}))?"
# The writer's own forms come before those that a launcher may put in front.
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        rf"(?P<year>\d{{4}})-(?P<month>\d\d)-(?P<day>\d\d)[-_]{_CLOCK}",
        rf"\b[EWIF](?P<month>\d\d?)(?P<day>\d\d) {_CLOCK}",
        rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[ T]{_CLOCK}",
        rf"(?P<month>{'|'.join(_MONTHS)}) {{1,2}}(?P<day>\d\d?) {_CLOCK}(?: (?P<year>\d{{4}})\b)?",
        rf"\b(?P<month>\d\d)-(?P<day>\d\d) {_CLOCK}",
    )
]
_HALF_YEAR = 183 * 86400


def time_in(text: str, near: float) -> float | None:
    """Returns the line's time. One without a year gets the year that brings it closest to `near`."""
    found = next(filter(None, (form.search(text) for form in _FORMS)), None)
    if not found:
        return None
    parts = found.groupdict()
    month = _MONTHS.index(parts["month"]) + 1 if parts["month"].isalpha() else int(parts["month"])
    day, hour, minute, second, milli = (int(parts[name] or 0) for name in ("day", "hour", "minute", "second", "milli"))
    this_year = datetime.fromtimestamp(near, timezone.utc).year
    for year in [int(parts["year"])] if parts.get("year") else (this_year, this_year - 1, this_year + 1):
        try:
            time = datetime(year, month, day, hour, minute, second, milli * 1000, timezone.utc).timestamp()
        except ValueError:
            continue
        if 1970 < year < 9000 and (parts.get("year") or abs(time - near) <= _HALF_YEAR):
            return time
    return None
