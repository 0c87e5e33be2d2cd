"""Splits a job's output, which has the lines of many ranks and attempts, by attempt and by process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._job_logs.account import Event, LogFile
from .causes import END, MEANINGS
from .processes import INIT_KINDS, Process
from .runs import Run

# A line without a writer or a time belongs to what follows within this many lines.
_NEAR_LINES = 60
_APART_SECONDS = 60


def output_runs(log: LogFile, source: object, shared: dict[object, Event]) -> Iterator[Run]:
    attempts: list[_Attempt] = []
    for stanza in _stanzas(_timed(log["events"])):
        if not attempts or attempts[-1].is_ended_by(stanza):
            attempts.append(_Attempt())
        attempts[-1].add(stanza)
    for attempt in attempts:
        processes: dict[object, Process] = defaultdict(lambda: Process(is_read=not log.get("is_cut")))
        for writer, event in _writers(attempt.events):
            processes[writer].take(event, log["path"], shared)
        yield Run(list(processes.values()), [source], log.get("zone", 0), is_local=False)


def _timed(events: list[Event]) -> list[Event]:
    """Gives a line without a time, as in a traceback, that of the next line."""
    timed: list[Event] = []
    later: Event | None = None
    for event in reversed(events):
        # A heartbeat's time is when it arrived, which is long before it is printed.
        later = event if "time" in event and event["kind"] != "heartbeat" else later
        is_near = later and later["line"] - event["line"] <= _NEAR_LINES and event["kind"] not in INIT_KINDS
        timed.append({"time": later["time"], **event} if later and is_near else event)
    return timed[::-1]


def _is_end(event: Event) -> bool:
    return event["kind"] in MEANINGS and MEANINGS[event["kind"]].role == END


def _is_summary(event: Event) -> bool:
    return event["kind"] == "exit" and "rank" in event


def _stanzas(events: list[Event]) -> Iterator[list[Event]]:
    """Cuts the events wherever an attempt may have ended."""
    start = 0
    for index, (before, event) in enumerate(zip(events, events[1:]), 1):
        is_after_end = not _is_summary(event) if _is_summary(before) else _is_end(before) and not _is_end(event)
        if is_after_end or (event["kind"] in INIT_KINDS and before["kind"] not in INIT_KINDS):
            yield events[start:index]
            start = index
    yield events[start:]


def _once(event: Event) -> object:
    """Returns what cannot happen again in one attempt, after a pause."""
    if _is_summary(event):
        return "launcher", event["rank"] - event["local_rank"]
    if event["kind"] == "entered":
        return event.get("group"), event["member"]
    is_last_word = event["kind"] in ("watchdog", "aborted", "peer-gone") or "called" in event
    return (event["kind"], event["rank"]) if is_last_word and "rank" in event else None


class _Attempt:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self._happened: dict[object, float] = {}
        self._pids: set[int] = set()
        self._ended_ranks: set[int] = set()
        self._has_ended = False

    def add(self, stanza: list[Event]) -> None:
        self.events += stanza
        self._happened.update((_once(event), event.get("time", 0)) for event in stanza if _once(event))
        self._pids.update(event["pid"] for event in stanza if "pid" in event)
        self._ended_ranks.update(event["rank"] for event in stanza if _is_summary(event))
        self._has_ended |= any(event["kind"] in ("exit", "aborted") for event in stanza)

    def is_ended_by(self, stanza: list[Event]) -> bool:
        for event in stanza:
            before = self._happened.get(_once(event))
            is_sure = event["kind"] in ("exit", "entered")
            if before is not None and (is_sure or event.get("time", before) - before > _APART_SECONDS):
                return True
            if event.get("rank") in self._ended_ranks:
                return True
            if self._has_ended and event["kind"] in INIT_KINDS and event.get("pid") not in self._pids:
                return True
        return False


def _writers(events: list[Event]) -> Iterator[tuple[object, Event]]:
    """Yields each event with a key for its process."""
    ranks: dict[int, set[int]] = defaultdict(set)
    for event in events:
        if "pid" in event and "rank" in event:
            ranks[event["pid"]].add(event["rank"])
    keys: list[object] = []
    later: tuple[object, int] = (None, 0)
    for event in reversed(events):
        key: object = None
        if "rank" in event:
            key = event["rank"]
        elif "pid" in event:
            # In containers, each host has the same pids.
            own = () if "host" in event else ranks.get(event["pid"], ())
            key = next(iter(own)) if len(own) == 1 else "unclear" if own else (event.get("host"), event["pid"])
        elif event["kind"] != "cancelled" and 0 <= later[1] - event["line"] <= _NEAR_LINES:
            key = later[0]
        if key is not None and event["kind"] in ("identity", "exit"):
            later = key, event["line"]
        keys.append(key)
    return ((key, event) for key, event in zip(reversed(keys), events) if key != "unclear")
