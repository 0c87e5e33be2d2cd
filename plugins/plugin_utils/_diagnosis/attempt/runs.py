"""Cuts one host's events into its runs of jobs: where ranks start, and where a rank would fail twice."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....module_utils._job_logs.account import LogEvent
from ..causes import CAUSE, COLLECTIVE_WAITS, END, MEANINGS, NOTE
from ..document import HARDWARE
from ..processes import INIT_KINDS, LOW_PIDS
from .entries import Entry

# After one of these, a rank ends.
_LAST_WORDS = ("wait", "watchdog", "aborted", "link", "init-failed", "no-root", "uncaught", "terminated", "exit")
_AT_SET_UP = ("arguments", "link", "init-failed")
# A host's ranks start together, unless one is late. The last of them gives up within a time-out of the first.
_TOGETHER_SECONDS, _LATE_SECONDS, _END_SECONDS = 30, 1800, 4500
# A job that starts again needs at least this long to fail again.
_PAUSE_SECONDS = 45
# The kubelet counts a container's restarts in the name of its log.
_RESTART = re.compile(r"(.*pods/.*/)(\d+)\.log[^/]*$")


@dataclass
class _Start:
    """Of one process, or of all that start together."""

    time: float
    # Each with the root of its plog.
    pids: set[tuple[int | None, str | None]]
    # Its rank in each communicator, and each step of the start that it takes only once.
    seats: set[tuple[str, int]] = field(default_factory=set)
    steps: dict[object, float] = field(default_factory=dict)
    run: int = 0


def _starts(entries: Sequence[Entry]) -> list[_Start]:
    starts: list[_Start] = []
    latest: dict[object, _Start] = {}
    for entry in entries:
        order, event = entry.order, entry.event
        if event["kind"] in INIT_KINDS and "time" in event:
            process, step = (event.get("pid"), entry.root), (event["kind"], event.get("name"), event.get("group"))
            start = latest.get(process)
            if not start or order - start.steps.get(step, order) > _TOGETHER_SECONDS:
                start = latest[process] = _Start(order, {process})
                starts.append(start)
            start.steps.setdefault(step, order)
            start.seats.update([(event.get("group", ""), event["member"])] if "member" in event else ())
    return starts


def _is_with(start: _Start, others: _Start) -> bool:
    if start.pids & others.pids or start.seats & others.seats:
        return False
    is_in_group = {group for group, __ in start.seats} & {group for group, __ in others.seats}
    return start.time - others.time <= (_LATE_SECONDS if is_in_group else _TOGETHER_SECONDS)


def _by_starts(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    """Jobs may run side by side, so a process stays with its own start, unless that run has ended."""
    runs: list[_Start] = []
    lives: dict[object, list[_Start]] = defaultdict(list)
    for start in _starts(entries):
        if not (runs and _is_with(start, runs[-1])):
            runs.append(_Start(start.time, set()))
        runs[-1].pids |= start.pids
        runs[-1].seats |= start.seats
        start.run = len(runs)
        lives[next(iter(start.pids))[0]].append(start)
    times, ended = [run.time for run in runs], set[int]()
    found: dict[int, list[Entry]] = defaultdict(list)
    for entry in entries:
        event, pid = entry.event, entry.event.get("pid")
        begun = [life for life in lives.get(pid, ()) if life.time <= entry.order + 1] if pid else []
        own = [life.run for life in begun if (pid, entry.root) in life.pids] or [life.run for life in begun]
        run = own[-1] if own and own[-1] not in ended else bisect_right(times, entry.order + 1)
        if event["kind"] in (*COLLECTIVE_WAITS, "exit") and run == bisect_right(times, entry.order + 1):
            ended.add(run)
        found[run].append(entry)
    return (found[run] for run in sorted(found))


class _Ending:
    """How far the events so far have ended a run."""

    def __init__(self, has_one_clock: bool) -> None:
        self._has_one_clock = has_one_clock
        # When each writer, any writer, any that waited, and the launcher had their last words.
        self._ended: dict[object, float] = {}
        self._last_word = self._timed_out = self._launcher_ended = math.inf
        self._failed_files: set[str] = set()
        self._started_pids: set[int | None] = set()
        # What has only one value in a run.
        self._fixed: dict[object, object] = {}

    def _writers(self, event: LogEvent) -> list[object]:
        """In a file of many hosts, only the rank tells a writer."""
        names = ("pid", "rank") if self._has_one_clock else ("rank",)
        return [(name, event.get(name)) for name in names if name in event]

    def _fixed_by(self, entry: Entry) -> dict[object, object]:
        event, restart = entry.event, entry.root is None and _RESTART.search(entry.path)
        fixed: dict[object, object] = {restart[1]: restart[2]} if restart else {}
        if event["kind"] == "watchdog" and "operator" in event and "rank" in event:
            fixed[event["rank"], event["member"], event.get("group")] = entry.path, event["index"]
        if event["kind"] == "identity" and "logic" in event and self._has_one_clock and not self._started_pids:
            fixed[entry.root, event["logic"]] = event.get("pid")
        return fixed

    def _is_own(self, event: LogEvent) -> bool:
        """Outside a container, no later run has the pid of a process that began in this one."""
        return event.get("pid") in self._started_pids and event.get("pid", 0) > LOW_PIDS

    def add(self, entry: Entry) -> None:
        kind, time = entry.event["kind"], entry.event.get("time")
        self._fixed.update(self._fixed_by(entry))
        if kind in INIT_KINDS:
            self._started_pids.add(entry.event.get("pid"))
        # A rank may outlive its launcher.
        if time and self._is_own(entry.event):
            self._launcher_ended = max(self._launcher_ended, time)
        if kind in _LAST_WORDS:
            self._failed_files.add(entry.path)
        is_grave = kind == "heartbeat" or (kind in MEANINGS and MEANINGS[kind].kind == HARDWARE)
        if time and is_grave and not self._started_pids:
            self._last_word = time
        if time and kind in (*_LAST_WORDS, "cancelled"):
            self._ended.update(dict.fromkeys(self._writers(entry.event), time))
            self._last_word = time
            self._timed_out = time if kind in COLLECTIVE_WAITS else self._timed_out
            self._launcher_ended = time if MEANINGS[kind].role == END else self._launcher_ended

    def excludes(self, entry: Entry) -> bool:
        event, kind = entry.event, entry.event["kind"]
        is_same_burst = kind == "identity" and not entry.order > self._last_word + _PAUSE_SECONDS
        if not is_same_burst and any(
            self._fixed.get(key, value) != value for key, value in self._fixed_by(entry).items()
        ):
            return True
        if kind in INIT_KINDS:
            # `_by_starts` has judged those with a time.
            return entry.path in self._failed_files and not ("time" in event and self._has_one_clock)
        if self._is_own(event) or "time" not in event or kind not in MEANINGS:
            return False
        if own := [self._ended[writer] for writer in self._writers(event) if writer in self._ended]:
            return (MEANINGS[kind].role != NOTE or kind == "uncaught") and entry.order > max(own) + _PAUSE_SECONDS
        return self._has_one_clock and entry.order > self._latest(event)

    def _latest(self, event: LogEvent) -> float:
        """Returns until when a rank that has not ended can log such a line. A late one may still time out."""
        kind, role = event["kind"], MEANINGS[event["kind"]].role
        is_fault = (role == CAUSE and kind != "exception") or kind in _AT_SET_UP
        limits = [self._launcher_ended + _PAUSE_SECONDS]
        limits += [self._timed_out + _PAUSE_SECONDS] if is_fault and event.get("pid") not in self._started_pids else []
        limits += [self._last_word + _END_SECONDS] if role != END else []
        return min(limits)


def _by_ends(entries: Sequence[Entry], has_one_clock: bool) -> Iterator[Sequence[Entry]]:
    """A run's start may not be logged, or its log may be gone."""
    first, ending = 0, _Ending(has_one_clock)
    for index, entry in enumerate(entries):
        if ending.excludes(entry):
            yield entries[first:index]
            first, ending = index, _Ending(has_one_clock)
        ending.add(entry)
    yield entries[first:]


def cut(entries: Sequence[Entry], has_one_clock: bool) -> list[Sequence[Entry]]:
    """Returns the entries of each run. A file of many hosts has no one clock, and keeps its own order."""
    named: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.order) if has_one_clock else entries:
        named[entry.attempt].append(entry)
    others = named.pop(None, [])
    parts = _by_starts(others) if has_one_clock else [others] * bool(others)
    runs = [*named.values(), *(run for part in parts for run in _by_ends(part, has_one_clock))]
    return sorted(runs, key=lambda run: max(entry.order for entry in run)) if named and has_one_clock else runs
