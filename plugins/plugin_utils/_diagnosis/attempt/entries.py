"""Gives each event of a file a time, and a place among those of the host's other files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....module_utils._job_logs.account import LogEvent, LogFile
from ....module_utils._job_logs.times import has_year, time_in, with_year
from ..causes import MEANINGS, VICTIM
from ..processes import INIT_KINDS

_PLOG = re.compile(r"(?:^|/)(?:plog|device)-(?:parser-)?(\d+)[_-](?:(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d))?[^/]*$")
_BELOW_ROOT = re.compile(r"(?:(?:^|/)(?:run|debug|plog|device-\d+))*(?:^|/)[^/]*$")
# The lines of one failure come within this time, and those of one traceback within so many lines.
BURST_SECONDS, NEAR_LINES = 90, 60
_DAY = 86400
_ANYONE = "anyone"


class Entry(NamedTuple):
    order: float
    event: LogEvent
    path: str
    # Of a plog, the folder above those that the vendor makes. Containers have the same pids in different folders.
    root: str | None
    # NCCL's start has no times, but it names the attempt's first communicator.
    attempt: str | None


def pid_of(log: LogFile) -> int | None:
    """Returns the process whose plog this is."""
    found = _PLOG.search(log["path"])
    return int(found[1]) if found else None


def dated(logs: Sequence[LogFile]) -> Iterator[LogFile]:
    """Gives each time its year. A copy of a file may be years younger than its lines."""
    known = max((it["time"] for log in logs for it in log["events"] if has_year(it.get("time", 0))), default=None)
    for log in logs:
        yield {**log, "events": [_with_years(event, log["modified"], known) for event in log["events"]]}


def _with_years(event: LogEvent, modified: float, known: float | None) -> LogEvent:
    if "time" in event and not has_year(event["time"]):
        event = {**event, "time": with_year(event["time"], modified, known)}
    return {**event, "after": with_year(event["after"], modified, known)} if "after" in event else event


def entries_of(log: LogFile, last_time: float) -> Iterator[Entry]:
    """`last_time` is for the events at the file's end, if nothing tells their time."""
    path, plog = log["path"], _PLOG.search(log["path"])
    root = _BELOW_ROOT.sub("", path) if plog else None
    # A device's lines have no time of the host's, but the name of its file has, cut to whole seconds.
    if named := plog and plog[2] and time_in("{}-{}-{}-{}:{}:{}".format(*plog.groups()[1:])):
        last_time = named + 1
    parts, latest = list(_of_each_start(log["events"])), 0.0
    for part in parts:
        attempt = next((event["group"] for event in part if event.get("group", "").startswith("0x")), None)
        events = _timed(part)
        known = _known_orders(events)
        latest = max(filter(None, known), default=latest + 1)
        # Without any time, the last of several attempts is later than all else.
        end = last_time + (_DAY if len(parts) > 1 and not any(known) else 0)
        orders = [end if part is parts[-1] else latest]
        for order in reversed(known):
            orders.append(order or orders[-1])
        yield from (Entry(order, event, path, root, attempt) for order, event in zip(reversed(orders), events))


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


def _timed(events: list[LogEvent]) -> list[LogEvent]:
    timed: list[LogEvent] = []
    # The next line with a time, of each writer and of anyone.
    later: dict[object, LogEvent] = {}
    for event in reversed(events):
        time, writer = event.get("time"), event.get("rank", event.get("task"))
        if event["kind"] in INIT_KINDS:
            later.clear()
        elif time is None and event["kind"] in MEANINGS:
            following = filter(None, map(later.get, (writer, _ANYONE)))
            time = _time_of(event, [it for it in following if it["line"] - event["line"] <= NEAR_LINES])
        elif time and not _is_told_late(event):
            later[writer] = later[_ANYONE] = event
        timed.append({**event, "time": time} if time else event)
    return timed[::-1]


def _time_of(event: LogEvent, following: list[LogEvent]) -> float | None:
    """A traceback has no time. The report of its rank's end follows it, or else it is as old as the line before."""
    if MEANINGS[event["kind"]].role == VICTIM or event["kind"] == "uncaught":
        # The line before a time-out is much older.
        return following[0]["time"] if following else None
    for later in following:
        is_own = all(event.get(name) == later.get(name) for name in ("rank", "task") if name in event and name in later)
        if is_own and later["kind"] in ("identity", "terminated", "exit"):
            return later["time"]
    return event.get("after")


def _is_told_late(event: LogEvent) -> bool:
    """The time of such a line is when the heartbeat's news arrived, and not when a failed task printed it."""
    return event["kind"] == "heartbeat" and "server" not in event


def _known_orders(events: list[LogEvent]) -> list[float | None]:
    """Trouble without a time of its own comes after the lines before it."""
    orders: list[float | None] = []
    for before, event in zip((None, *events), events):
        bounds = [event.get("time")]
        if event["kind"] in MEANINGS and (_is_told_late(event) or "time" not in event):
            goes_on = before and event["line"] - before["line"] <= NEAR_LINES
            bounds += [event.get("after"), orders[-1] if goes_on else None]
        orders.append(max(filter(None, bounds), default=None))
    return orders
