"""The rises of counters that are no sign of wear. The records keep only their values, so each one must be unpacked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from ...module_utils._host.errors import Refusal
from . import folder, record
from .memory import Event
from .parts import Part, Sample, paired, rise

# By host, when it was read, and its parts with only the counters that are asked for.
Readings = Mapping[str, tuple[datetime, Sequence[Part]]]


def _daily(path: Path, readings: Readings, first: date) -> Iterator[tuple[str, Part, Sample]]:
    """Yields each part's first sample of each day, oldest first, and then the present. `History` tells of damage."""
    taken: dict[date, set[str]] = defaultdict(set)
    with suppress(OSError):
        for time, file in (it for it in reversed(folder.records(path)) if it[0].date() >= first):
            due = {name for name, (read, __) in readings.items() if time < read} - taken[time.date()]
            with suppress(OSError, Refusal), record.opened(file) as one:
                for name, stored in one.parts(due.intersection(one.index["hosts"])):
                    taken[time.date()].add(name)
                    for part, old in paired(readings[name][1], stored):
                        yield name, part, Sample(time, old.counters)
    for name, (time, parts) in readings.items():
        yield from ((name, part, Sample(time, part.counters)) for part in parts)


def rises(path: Path, readings: Readings, first: date) -> dict[str, list[Event]]:
    events, last = defaultdict(list), dict[tuple[str, str, str], Sample]()
    for name, part, now in _daily(path, readings, first):
        for counter in part.counters.keys() & now.counters.keys():
            before = last.get((name, part.name, counter))
            if before and (more := rise(part, now, before).more[counter]):
                events[name].append(Event(part, "rise", counter, more, before.time, now.time))
            last[name, part.name, counter] = now
    return events
