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
    order, later = named + 1 if named else last_time, None
    for event in reversed(log["events"]):
        if entries and entries[-1].event["kind"] in INIT_KINDS and _is_trouble(event):
            # What follows is another attempt.
            order, later = event.get("after", order - _DAY), None
        timed = _timed(event, later)
        # A heartbeat's time is when it arrived, which can be long before it is printed.
        if "time" in timed and not (event["kind"] == "heartbeat" and "server" not in event and entries):
            order, later = timed["time"], event if "time" in event else later
        entries.append(Entry(order, timed, path, root))
    return entries[::-1]


def _is_trouble(event: LogEvent) -> bool:
    return event["kind"] in MEANINGS


def _timed(event: LogEvent, later: LogEvent | None) -> LogEvent:
    """A traceback has no time. The report of its rank's end follows it, or else it is as old as the line before."""
    if "time" in event or not _is_trouble(event):
        return event
    is_victim = MEANINGS[event["kind"]].role == VICTIM
    if later and later["line"] - event["line"] <= NEAR_LINES:
        is_report = later["kind"] in ("identity", "terminated", "exit") or later.get("rank", -1) == event.get("rank")
        if is_victim or is_report:
            return {**event, "time": later["time"]}
    return {**event, "time": event["after"]} if "after" in event and not is_victim else event
