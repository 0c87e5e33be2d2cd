"""Sorts one host's logs into its runs of jobs. All times here are by that host's own clock."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from ...module_utils._job_logs.account import RUNNING, Event, LiveRank, LogFile
from ...module_utils._job_logs.times import time_in
from .causes import CAUSE, MEANINGS, VICTIM
from .processes import Line, Process, times_of

_PLOG = re.compile(r"(?:^|/)(?:plog|device)-(?:parser-)?(\d+)[_-][^/]*$")
# A run's ranks start within the first of these, and its last line comes within the second after its first failure.
_START_SECONDS, _END_SECONDS = 3600, 7200
_SLACK_SECONDS = 30


@dataclass(eq=False)
class Run:
    """What one host knows of one attempt."""

    processes: list[Process]
    # Tells a file that several hosts have read.
    sources: list[object] = field(default_factory=list)
    # How far its logs are ahead of the host's clock.
    zone: int = 0
    # Each of its processes has a log of its own, or still runs.
    is_local: bool = True

    def __post_init__(self) -> None:
        starts = [process.started for process in self.processes if process.started is not None]
        lines = [line for process in self.processes for line in process.lines]
        times = [*starts, *times_of(lines)]
        self.start, self.first, self.last = (
            min(starts, default=None),
            min(times, default=None),
            max(times, default=None),
        )
        self.failed_at = min(times_of(filter(_shows_failure, lines)), default=None)

    @property
    def has_failed(self) -> bool:
        own = self.processes
        has_lost_one = any(it.state for it in own) and any(it.groups and not it.state for it in own)
        return has_lost_one or any(
            it.state not in (None, RUNNING) or it.own_exit or any(map(_shows_failure, it.lines)) for it in own
        )

    @property
    def pids(self) -> set[int | None]:
        return {process.pid for process in self.processes} - {None}

    @property
    def seats(self) -> dict[tuple[str, int], int | None]:
        """The pid of each rank of each communicator."""
        return {(name, own.member): process.pid for process in self.processes for name, own in process.groups.items()}


def _shows_failure(line: Line) -> bool:
    """A job may well outlive an exception, and a broken connection of no importance."""
    is_grave = line.kind in ("heartbeat", "transfer") or MEANINGS[line.kind].role in (CAUSE, VICTIM)
    return is_grave and line.kind not in ("exception", "peer-gone")


def pid_of(log: LogFile) -> int | None:
    """Returns the process whose plog this is."""
    found = _PLOG.search(log["path"])
    return int(found[1]) if found else None


def plog_runs(logs: Iterable[tuple[LogFile, object]], shared: dict[object, Event]) -> Iterator[Run]:
    """Yields a run for each process. Containers use a pid again, later or beside each other."""
    lives: dict[int | None, list[tuple[Process, list[tuple[LogFile, object]]]]] = defaultdict(list)
    for log, source in sorted(logs, key=lambda entry: _first_time(entry[0])):
        own, process = lives[pid_of(log)], Process(pid=pid_of(log), is_read=not log.get("is_cut"))
        for event in log["events"]:
            process.take(event, log["path"], shared)
        # The latest in the nearest folder.
        life = max(reversed(own), key=lambda it: _kinship(log, it[1]), default=None)
        if life and not _starts_anew(process, life[0]):
            life[0].absorb(process)
            life[0].is_read &= process.is_read
            life[1].append((log, source))
        else:
            own.append((process, [(log, source)]))
    for process, files in (life for own in lives.values() for life in own):
        if process.lines or process.is_rank:
            yield Run(
                [process], [source for __, source in files], max((log.get("zone", 0) for log, __ in files), key=abs)
            )


def _first_time(log: LogFile) -> float:
    """A device's lines have no time, and a name has it as `PID_YYYYMMDDhhmmss`."""
    return next((event["time"] for event in log["events"] if "time" in event), None) or _time_in_name(log["path"])


def _time_in_name(path: str) -> float:
    found = re.search(r"_(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)[^/]*$", path)
    return (found and time_in("{}-{}-{}-{}:{}:{}".format(*found.groups()), 0)) or float("inf")


def _kinship(log: LogFile, others: list[tuple[LogFile, object]]) -> int:
    """Counts the folders that they have in common, above those that the vendor makes."""
    roots = [re.sub(r"(?:/(?:run|debug|plog|device-\d+))*/[^/]*$", "/", it["path"]) for it in (log, others[0][0])]
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*(root.split("/") for root in roots)))))


def _starts_anew(new: Process, old: Process) -> bool:
    if any(own.entered and name in old.groups and old.groups[name].entered for name, own in new.groups.items()):
        return True
    if new.started and (old.complaints or new.settings.keys() & old.settings.keys()):
        return new.started > max([old.started or 0, *times_of(old.complaints)]) or new.physical != old.physical
    gap = min(times_of(new.complaints), default=0) - max(times_of(old.said("wait")), default=float("inf"))
    return gap > _END_SECONDS


def live_runs(ranks: Iterable[LiveRank]) -> Iterator[Run]:
    jobs: dict[str | None, list[Process]] = defaultdict(list)
    for rank in ranks:
        process = Process(pid=rank["pid"], rank=rank["rank"], started=rank["started"], state=rank["state"])
        process.physical = rank["devices"][0] if len(rank["devices"]) == 1 else None
        process.settings = {"size": str(rank["size"])} if rank["size"] else {}
        jobs[rank["job"]].append(process)
    return (Run(processes, is_local=False) for processes in jobs.values())


def joined(pieces: Iterable[Run]) -> list[Run]:
    """Joins the pieces of each attempt, and returns the attempts from the oldest."""
    runs: list[Run] = []
    # Plogs come first, so that a job's output can find its processes.
    for piece in sorted(pieces, key=lambda it: (not it.is_local, it.first is None, it.first or 0)):
        home = _home(piece, runs)
        if home:
            both = Run([*home.processes, *piece.processes], [*home.sources, *piece.sources], home.zone or piece.zone)
            runs[runs.index(home)] = both
        else:
            runs.append(piece)
    return sorted(runs, key=lambda run: run.first or float("inf"))


def _home(piece: Run, runs: list[Run]) -> Run | None:
    pids = set() if piece.is_local else piece.pids
    same = [run for run in runs if pids & run.pids] if pids else []
    # A live rank's time is the host's, and its plog may have another zone.
    is_live = any(process.state for process in piece.processes)
    begun = (
        run for run in same or runs if is_live or (run.first or 0) <= (piece.last or float("inf")) + _SLACK_SECONDS
    )
    latest = max(reversed(list(begun)), key=lambda run: run.first or 0, default=None)
    return latest if latest and _fits(piece, latest, bool(same)) else None


def _fits(piece: Run, run: Run, has_same_pids: bool) -> bool:
    seats, own_seats = run.seats, piece.seats
    if any(seats.get(seat, pid) != pid for seat, pid in own_seats.items()) or set(piece.sources) & set(run.sources):
        return False
    is_over = bool(run.failed_at and (piece.first or 0) > (run.last or 0) + _END_SECONDS)
    if has_same_pids:
        return not is_over and not (piece.is_local and piece.pids & run.pids)
    if piece.start is None or run.start is None:
        pids = {process.rank: process.pid for process in run.processes if process.rank is not None and process.pid}
        is_other = any(it.pid and pids.get(it.rank, it.pid) != it.pid for it in piece.processes if it.rank is not None)
        return not (is_over or is_other or (piece.start and run.failed_at and piece.start > run.failed_at))
    if any(process.state for process in piece.processes):
        return False
    chips = {(it.server, it.physical, it.logic) for it in run.processes if it.is_rank}
    has_same_chip = any((it.server, it.physical, it.logic) in chips for it in piece.processes if it.is_rank)
    # In containers, the next attempt has the same pids.
    if own_seats.keys() & seats.keys() or has_same_chip:
        return abs(piece.start - run.start) <= _SLACK_SECONDS
    return abs(piece.start - run.start) <= _START_SECONDS
