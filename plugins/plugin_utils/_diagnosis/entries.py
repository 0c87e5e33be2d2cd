"""Gives each event of a file its place among those of the host's other files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...module_utils._job_logs.account import LogEvent, LogFile
from ...module_utils._job_logs.times import has_year, time_in, with_year
from .causes import MEANINGS, VICTIM
from .processes import INIT_KINDS

_PLOG = re.compile(r"(?:^|/)(?:plog|device)-(?:parser-)?(\d+)[_-](?:(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d))?[^/]*$")
_BELOW_ROOT = re.compile(r"(?:(?:^|/)(?:run|debug|plog|device-\d+))*(?:^|/)[^/]*$")
# The lines of one failure come within this time, and those of one traceback within so many lines.
BURST_SECONDS, NEAR_LINES = 90, 60
_ANY = "any"


class Entry(NamedTuple):
    order: float
    event: LogEvent
    path: str
    # Of a plog, the folder above those that the vendor makes. Containers have the same pids in different folders.
    root: str | None
    # NCCL's lines have no times, but they name the attempt's first communicator.
    attempt: str | None = None


def dated(logs: Sequence[LogFile]) -> Iterator[LogFile]:
    """Gives each time its year. A copy of a file may be years younger than its lines."""
    known = max((it["time"] for log in logs for it in log["events"] if has_year(it.get("time", 0))), default=None)
    for log in logs:
        yield {**log, "events": [_with_years(event, log["modified"], known) for event in log["events"]]}


def _with_years(event: LogEvent, modified: float, known: float | None) -> LogEvent:
    if "time" in event and not has_year(event["time"]):
        event = {**event, "time": with_year(event["time"], modified, known)}
    return {**event, "after": with_year(event["after"], modified, known)} if "after" in event else event


def pid_of(log: LogFile) -> int | None:
    """Returns the process whose plog this is."""
    found = _PLOG.search(log["path"])
    return int(found[1]) if found else None


def entries_of(log: LogFile, last_time: float) -> list[Entry]:
    """`last_time` is for the events at the file's end, if nothing tells their time."""
    path, entries = log["path"], list[Entry]()
    found = _PLOG.search(path)
    root = _BELOW_ROOT.sub("", path) if found else None
    # A device's lines have no time of the host's, but the name of its file has. It is cut to whole seconds.
    named = found and found[2] and time_in("{}-{}-{}-{}:{}:{}".format(*found.groups()[1:]))
    order = named + 1 if named else last_time
    for events in reversed(list(_of_each_start(log["events"]))):
        attempt = next((it["group"] for it in events if it.get("group", "").startswith("0x")), None)
        timed = _timed(events)
        for event, known in zip(reversed(timed), reversed(_known_orders(timed))):
            order = known or order
            entries.append(Entry(order, event, path, root, attempt))
        order -= 1
    return entries[::-1]


def _of_each_start(events: list[LogEvent]) -> Iterator[list[LogEvent]]:
    """Cuts a file where NCCL starts on a device again."""
    first, devices = 0, set[object]()
    for index, event in enumerate(events):
        device = (event.get("server"), event.get("logic")) if event["kind"] == "hcas" else None
        if device and device in devices:
            yield events[first:index]
            first, devices = index, set()
        devices.add(device)
    yield events[first:]


def _is_trouble(event: LogEvent) -> bool:
    return event["kind"] in MEANINGS


def _timed(events: list[LogEvent]) -> list[LogEvent]:
    """A traceback has no time. The report of its rank's end follows it, or else it is as old as the line before."""
    timed: list[LogEvent] = []
    # The next line with a time, of each writer and of any.
    later: dict[object, LogEvent] = {}
    for event in reversed(events):
        time, writer = event.get("time"), event.get("rank", event.get("task"))
        if time is None and _is_trouble(event):
            is_of_any = MEANINGS[event["kind"]].role == VICTIM or event["kind"] == "uncaught"
            near = (it for key in (writer, _ANY) if (it := later.get(key)) and it["line"] - event["line"] <= NEAR_LINES)
            reports = (it for it in near if is_of_any or _is_report(it, event))
            time = next((it["time"] for it in reports), None if is_of_any else event.get("after"))
        elif event["kind"] in INIT_KINDS:
            later.clear()
        elif time and not _is_told_late(event):
            later[writer] = later[_ANY] = event
        timed.append({**event, "time": time} if time else event)
    return timed[::-1]


def _is_report(later: LogEvent, event: LogEvent) -> bool:
    is_own = all(event.get(name) == later.get(name) for name in ("rank", "task") if name in event and name in later)
    return is_own and later["kind"] in ("identity", "terminated", "exit")


def _is_told_late(event: LogEvent) -> bool:
    """The time of such a line is when the heartbeat's news arrived, and not when a failed task printed it."""
    return event["kind"] == "heartbeat" and "server" not in event


def _known_orders(events: list[LogEvent]) -> list[float | None]:
    """A line without a time of its own comes after the lines before it."""
    orders: list[float | None] = []
    for before, event in zip((None, *events), events):
        own = None if _is_told_late(event) else event.get("time")
        goes_on = before and _is_trouble(event) and event["line"] - before["line"] <= NEAR_LINES
        bounds = (
            orders[-1] if goes_on else None,
            event.get("time"),
            event.get("after") if _is_trouble(event) else None,
        )
        orders.append(own or max(filter(None, bounds), default=None))
    return orders
