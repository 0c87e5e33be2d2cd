"""Finds the process behind each event of a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from ....module_utils._job_logs.account import LogEvent
from ..processes import LOW_PIDS, Process
from .entries import NEAR_LINES, Entry

_SAME_REPORT_SECONDS = 45
_AFTER_TRACEBACK = (1, -6)


def processes_of(
    entries: Sequence[Entry], cut_paths: Collection[str], is_common: bool, shared: dict[object, LogEvent]
) -> list[Process]:
    files: dict[tuple[str, str | None], list[LogEvent]] = defaultdict(list)
    for entry in entries:
        files[entry.path, entry.root].append(entry.event)
    processes: dict[object, Process] = defaultdict(Process)
    for (path, root), events in files.items():
        events.sort(key=lambda event: event["line"])
        is_output = root is None
        for writer, event in (
            _writers(_with_ranks(events), is_common) if is_output else ((it["pid"], it) for it in events)
        ):
            process = processes[path if is_output else root, writer]
            process.take(event, path, shared)
            process.has_output |= is_output
            process.is_read &= path not in cut_paths
    return list(processes.values())


def _with_ranks(events: list[LogEvent]) -> list[LogEvent]:
    """srun's label is the rank, unless srun has started a launcher on each host."""
    labelled = [event["task"] == event["rank"] for event in events if "task" in event and "rank" in event]
    if not labelled or not all(labelled) or any("local_rank" in event for event in events):
        return events
    return [{"rank": event["task"], **event} if "task" in event else event for event in events]


def _writers(events: list[LogEvent], is_common: bool) -> Iterator[tuple[object, LogEvent]]:
    """Yields each event of a job's output with a key for its process. One that could be of several is left out."""
    named: dict[int, list[LogEvent]] = defaultdict(list)
    for event in events:
        if "pid" in event and "rank" in event:
            named[event["pid"]].append(event)
    report: tuple[object, int] | None = None
    found = []
    for event in reversed(events):
        writer: object = event.get("rank")
        if writer is None and "pid" in event:
            writer = _by_pid(event, named.get(event["pid"], []), is_common)
        elif writer is None:
            # A traceback has no writer, but the report that follows it has.
            is_reported = report and report[1] - event["line"] <= NEAR_LINES and event["kind"] != "cancelled"
            writer = report[0] if report and is_reported else ("task", event.get("task"))
        if writer is not None:
            found.append((writer, event))
            # A rank that a signal has ended has printed no traceback.
            is_report = event["kind"] == "identity" or (event["kind"] == "exit" and event["number"] in _AFTER_TRACEBACK)
            report = (writer, event["line"]) if is_report else report
    return reversed(found)


def _by_pid(event: LogEvent, named: Sequence[LogEvent], is_common: bool) -> object:
    """`named` are the events that give this pid a rank. In containers each host has the same pids."""
    if "host" in event or not named:
        return event.get("host"), event.get("task"), event["pid"]
    if not is_common or event["pid"] > LOW_PIDS:
        return named[0]["rank"]
    nearest = min(named, key=lambda other: abs(other["line"] - event["line"]))
    if "exit" in (event["kind"], nearest["kind"]) or event["kind"] == "terminated":
        return None
    is_soon = abs(nearest.get("time", 0) - event.get("time", nearest.get("time", 0))) <= _SAME_REPORT_SECONDS
    is_own = nearest.get("task") == event.get("task") and abs(nearest["line"] - event["line"]) <= NEAR_LINES
    return nearest["rank"] if is_soon and is_own else None
