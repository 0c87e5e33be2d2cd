"""Finds the process behind each event of a run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from ...module_utils._job_logs.account import RUNNING, LogEvent
from .causes import CAUSE, MEANINGS, VICTIM
from .entries import NEAR_LINES, Entry
from .processes import LoggedLine, Process, times_of


@dataclass
class HostRun:
    """What one host knows of one attempt. Its times are by that host's clock."""

    processes: list[Process]
    # How far its logs are ahead of the host's clock.
    zone: int = 0
    # For a run whose lines have no times: about when it ended.
    order: float | None = None

    @cached_property
    def start(self) -> float | None:
        return min((process.started for process in self.processes if process.started), default=None)

    @cached_property
    def last(self) -> float | None:
        return max(
            times_of(line for process in self.processes for line in process.lines), default=self.start or self.order
        )

    @cached_property
    def failures(self) -> list[LoggedLine]:
        return [line for it in self.processes for line in it.lines if _shows_failure(line) or line is it.own_exit]

    @cached_property
    def failed_at(self) -> float | None:
        return min(times_of(self.failures), default=None)

    @property
    def has_failed(self) -> bool:
        states = {process.state for process in self.processes if process.groups or process.state}
        # A rank without a state is gone, which counts if others still run.
        return bool(self.failures or states - {None, RUNNING} or len(states) > 1)


def _shows_failure(line: LoggedLine) -> bool:
    """A job may well outlive an exception, and a broken connection of no importance."""
    is_grave = line.kind in ("heartbeat", "transfer", "uncaught") or MEANINGS[line.kind].role in (CAUSE, VICTIM)
    return is_grave and line.kind not in ("exception", "peer-gone")


def processes_of(entries: Sequence[Entry], cut_paths: set[str], shared: dict[object, LogEvent]) -> list[Process]:
    processes: dict[object, Process] = defaultdict(Process)
    for path, own in groupby(sorted(entries, key=lambda entry: entry.path), lambda entry: entry.path):
        file = sorted(own, key=lambda entry: entry.event["line"])
        root, events = file[0].root, [entry.event for entry in file]
        for writer, event in _writers(events) if root is None else ((it["pid"], it) for it in events):
            process = processes[path if root is None else root, writer]
            process.take(event, path, shared)
            process.has_output |= root is None
            process.is_read &= path not in cut_paths
    return list(processes.values())


def _writers(events: list[LogEvent]) -> Iterator[tuple[object, LogEvent]]:
    """Yields each event of a job's output with a key for its process."""
    ranks: dict[object, set[int]] = defaultdict(set)
    for event in (event for event in events if "rank" in event):
        for name in ("pid", "task"):
            ranks[name, event.get(name)].add(event["rank"])
    labelled = [(event["task"], event["rank"]) for event in events if "task" in event and "rank" in event]
    # srun's label is the rank, unless srun has started a launcher on each host.
    is_task_rank = bool(labelled) and all(task == rank for task, rank in labelled)
    is_task_rank &= not any("local_rank" in event for event in events)
    named: list[tuple[object, LogEvent]] = []
    later: tuple[object, int] = (None, 0)
    nearest: dict[int, tuple[int, float]] = {}
    for event in reversed(events):
        event = {"rank": event["task"], **event} if is_task_rank and "task" in event else event  # noqa: PLW2901
        key: object = event.get("rank")
        if key is None and "pid" in event:
            own = ranks.get(("pid", event["pid"]), set()) if "host" not in event else set()
            # In containers, each host has the same pids.
            own = own & ranks.get(("task", event.get("task")), own) if "task" in event else own
            if len(own) > 1:
                own = {
                    rank
                    for rank, line in [nearest.get(event["pid"], (0, math.inf))]
                    if line - event["line"] <= NEAR_LINES
                }
                if not own:
                    continue
            key = next(iter(own), (event.get("host"), event.get("task"), event["pid"]))
        elif key is None and event["kind"] != "cancelled":
            key = (
                later[0]
                if later[0] is not None and later[1] - event["line"] <= NEAR_LINES
                else ("task", event.get("task"))
            )
        if key is not None and event["kind"] in ("identity", "exit"):
            later = key, event["line"]
        if "pid" in event and "rank" in event:
            nearest[event["pid"]] = event["rank"], event["line"]
        named.append((key, event))
    return reversed(named)
