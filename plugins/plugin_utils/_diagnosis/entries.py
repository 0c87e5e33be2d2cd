"""Gives each event of a file its place among those of the host's other files."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...module_utils._job_logs.account import LogEvent, LogFile
from ...module_utils._job_logs.times import time_in
from .causes import MEANINGS, VICTIM
from .processes import INIT_KINDS

_PLOG = re.compile(r"(?:^|/)(?:plog|device)-(?:parser-)?(\d+)[_-](?:(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d))?[^/]*$")
_BELOW_ROOT = re.compile(r"(?:(?:^|/)(?:run|debug|plog|device-\d+))*(?:^|/)[^/]*$")
# The lines of one failure come within this time, and those of one traceback within so many lines.
BURST_SECONDS, NEAR_LINES = 90, 60
_DAY = 86400
_REPORTS = {kind for kind, meaning in MEANINGS.items() if meaning.role == VICTIM} | {"heartbeat", "enqueued"}


class Entry(NamedTuple):
    order: float
    event: LogEvent
    path: str
    # Of a plog, the folder above those that the vendor makes. Containers have the same pids in different folders.
    root: str | None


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
    named = found and found[2] and time_in("{}-{}-{}-{}:{}:{}".format(*found.groups()[1:]), 0)
    order, events = named + 1 if named else last_time, _timed(log["events"])
    for event, known in zip(reversed(events), reversed(_known_orders(events))):
        if not known and entries and entries[-1].event["kind"] in INIT_KINDS and _is_trouble(event):
            # What follows is another attempt.
            order = event.get("after", order - _DAY)
        order = known or order
        entries.append(Entry(order, event, path, root))
    return entries[::-1]


def _is_trouble(event: LogEvent) -> bool:
    return event["kind"] in MEANINGS


def _timed(events: list[LogEvent]) -> list[LogEvent]:
    """A traceback has no time. The report of its rank's end follows it, or else it is as old as the line before."""
    timed: list[LogEvent] = []
    later: LogEvent | None = None
    for event in reversed(events):
        time = event.get("time")
        if time is None and _is_trouble(event):
            is_victim = MEANINGS[event["kind"]].role == VICTIM
            is_near = later and later["line"] - event["line"] <= NEAR_LINES and _may_share_writer(event, later)
            is_report = later and (is_victim or later["kind"] in ("identity", "terminated", "exit"))
            time = later["time"] if later and is_near and is_report else None if is_victim else event.get("after")
        elif event["kind"] in INIT_KINDS or (time and not _is_told_late(event)):
            later = None if event["kind"] in INIT_KINDS else event
        timed.append({**event, "time": time} if time else event)
    return timed[::-1]


def _may_share_writer(event: LogEvent, later: LogEvent) -> bool:
    return all(event.get(name) == later.get(name) for name in ("rank", "task") if name in event and name in later)


def _is_told_late(event: LogEvent) -> bool:
    """The time of such a line is when the heartbeat's news arrived, and not when a failed task printed it."""
    return event["kind"] == "heartbeat" and "server" not in event


def _known_orders(events: list[LogEvent]) -> list[float | None]:
    """The later lines of one report go with its first."""
    orders: list[float | None] = []
    for before, event in zip((None, *events), events):
        goes_on = before and _is_trouble(event) and event["line"] - before["line"] <= NEAR_LINES
        own = None if _is_told_late(event) else event.get("time")
        is_after_report = goes_on and before and (before["kind"] == "identity" or before["kind"] in _REPORTS)
        orders.append(own or (orders[-1] if is_after_report else None) or event.get("time"))
    return orders
