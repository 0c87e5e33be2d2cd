"""Takes in each host's account, and keeps it as runs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename
from statistics import mode

from ....module_utils._job_logs.account import HostAccount, LiveRank, LogEvent, LogFile
from ....module_utils._job_logs.formats import KERNEL_KINDS
from ..addresses import AddressBook
from ..document import UnreadPlace
from ..inquiry import Inquiry
from ..processes import LoggedLine, Process
from .entries import BURST_SECONDS, dated, entries_of, pid_of
from .host_run import HostRun
from .origins import by_origin, is_of_slurm
from .runs import cut
from .writers import processes_of

# By so much a clock, or a scheduler's record of a start, may be off.
_SLACK_SECONDS = 30
_ZONE_STEP = 900
_MAX_RUNS = 32


class Archive:
    def __init__(self, inquiry: Inquiry, book: AddressBook) -> None:
        self._inquiry, self._book = inquiry, book
        self._fields: dict[object, LogEvent] = {}
        self._seen: set[int] = set()
        # By the file's name and its reader.
        self._of_slurm: dict[str, dict[str, list[HostRun]]] = defaultdict(dict)
        # Each host's runs, the oldest first, and those of each file that has the output of many hosts.
        self.runs: dict[str, list[HostRun]] = defaultdict(list)
        self.common: list[list[HostRun]] = []
        self.kernel: dict[str | None, list[LoggedLine]] = defaultdict(list)
        self.omissions: list[UnreadPlace] = []
        self.hosts: list[str] = []
        # How far the clock of each host that was asked is ahead of UTC. Their running ranks are known too.
        self.asked: dict[str | None, float] = {}
        for host, account in inquiry.accounts:
            self._take(host, account)
        # If several hosts have different files of one name, each has its own output there.
        for host, runs in (it for own in self._of_slurm.values() if len(own) > 1 for it in own.items()):
            for process in (process for run in runs for process in run.processes):
                process.host = process.host or host
        # Some were found on other hosts.
        self.runs.update({host: self._in_time(host, own) for host, own in self.runs.items()})
        self.common = [self._in_time(None, own) for own in self.common]

    def ahead(self, host: str | None, run: HostRun) -> float:
        """Returns how far a run's times are ahead of UTC."""
        if host in self.asked:
            return self.asked[host] + run.zone
        for name, own in (it for process in run.processes for it in process.groups.items()):
            # The root's name for a communicator ends in its time, in microseconds since 1970.
            if own.entered and len(stamp := name.rpartition("_")[2]) == 16 and stamp.isdigit():
                return round((own.entered - int(stamp) / 1e6) / _ZONE_STEP) * _ZONE_STEP
        return self._inquiry.zone + run.zone

    def _in_time(self, host: str | None, runs: Sequence[HostRun]) -> list[HostRun]:
        since, until = self._inquiry.since or 0, self._inquiry.until or math.inf

        def is_within(run: HostRun) -> bool:
            ahead = self.ahead(host, run)
            # A rank that has logged nothing since its start may have run for any time.
            has_ended = (run.has_failed or run is not runs[-1]) and not any(it.state for it in run.processes)
            is_before = has_ended and (run.last or math.inf) - ahead < since - _SLACK_SECONDS
            return not is_before and (run.start or run.failed_at or 0) - ahead <= until + _SLACK_SECONDS

        return list(filter(is_within, runs) if since or until < math.inf else runs)[-_MAX_RUNS:]

    def _take(self, host: str | None, account: HostAccount) -> None:
        self.hosts += [host] if host else []
        cut_short = [f"{log['path']}: it was read only in part" for log in account["files"] if log.get("is_cut")]
        self.omissions += (UnreadPlace(host=host or "", why=why) for why in (*account["unread"], *cut_short))
        if account["ahead"] is not None:
            self.asked[host] = account["ahead"]
        for origin, logs in by_origin(host, list(self._new_logs(host, account["files"])), self._book).items():
            if origin:
                self.runs[origin] += self._runs(origin, logs, host in self.asked)
            else:
                plogs = [log for log in logs if pid_of(log) is not None]
                outputs = [[log] for log in logs if pid_of(log) is None]
                for some in filter(None, (plogs, *outputs)):
                    self.common.append(list(self._runs(None, some, host in self.asked)))
                    if host and is_of_slurm(some[0]) and not some[0].get("is_shared"):
                        self._of_slurm[basename(some[0]["path"])][host] = self.common[-1]
        if host and account["live"]:
            self._add_live(self.runs[host], host, account["live"])
        if host in self.runs:
            self.runs[host] = self._in_time(host, self.runs[host])

    def _new_logs(self, host: str | None, logs: Sequence[LogFile]) -> Iterator[LogFile]:
        """Takes out the kernel's lines. A file that another host has read, or a copy of one, counts once."""
        for log in dated(logs):
            path, own = log["path"], [event for event in log["events"] if event["kind"] not in KERNEL_KINDS]
            kernel = (event for event in log["events"] if event["kind"] in KERNEL_KINDS)
            self.kernel[host] += (LoggedLine(it["kind"], it.get("time"), path, it["line"], it) for it in kernel)
            # Lines without a time can be the same on two hosts.
            digest = hash(repr((len(own), own[:2], own[-2:], any("time" in event for event in own) or (host, path))))
            if own and digest not in self._seen:
                self._seen.add(digest)
                yield {**log, "events": own}

    def _runs(self, host: str | None, logs: Sequence[LogFile], is_asked: bool) -> Iterator[HostRun]:
        zones = {log["path"]: log["zone"] for log in logs if "zone" in log}
        ends = _last_times(logs, mode(zones.values() or [0]), is_asked)
        entries = [entry for log, end in zip(logs, ends) for entry in entries_of(log, end)]
        cut_paths = {log["path"] for log in logs if log.get("is_cut")}
        killed = {line.fields["pid"] for line in self.kernel.get(host, ()) if host and "pid" in line.fields}
        for own in cut(entries, has_one_clock=bool(host) or len(logs) > 1):
            processes = processes_of(own, cut_paths, not host, self._fields)
            for process in processes:
                known = self._book.host(process.server) or self._book.host(process.named_host)
                process.host = host or known or process.named_host or process.server
            zone = mode([zones[path] for path in {entry.path: None for entry in own} if path in zones] or [0])
            was_killed = any(process.pid in killed for process in processes)
            yield HostRun(processes, zone, max(entry.order for entry in own), was_killed)

    @staticmethod
    def _add_live(runs: list[HostRun], host: str, ranks: Iterable[LiveRank]) -> None:
        jobs: dict[str | None, list[LiveRank]] = defaultdict(list)
        for rank in sorted(ranks, key=lambda rank: rank["started"]):
            jobs[rank["job"]].append(rank)
        for live in jobs.values():
            pids = {rank["pid"] for rank in live}
            # Its logs are those that were written since it began: by its processes, or by no known one.
            newer = [run for run in runs[::-1] if (run.last or 0) - run.zone >= live[0]["started"] - _SLACK_SECONDS]
            own = [run for run in newer if pids & {process.pid for process in run.processes}]
            logged = next(iter(own or [run for run in newer if not run.start]), HostRun([]))
            runs[:] = [run for run in runs if run is not logged]
            runs.append(HostRun([*logged.processes, *(_running(host, it, logged.zone) for it in live)], logged.zone))


def _running(host: str, rank: LiveRank, zone: int) -> Process:
    process = Process(host, rank["pid"], rank["rank"], started=rank["started"] + zone, state=rank["state"])
    process.physical = rank["devices"][0] if len(rank["devices"]) == 1 else None
    process.settings = {"size": str(rank["size"])} if rank["size"] else {}
    return process


def _last_times(logs: Sequence[LogFile], zone: int, is_asked: bool) -> list[float]:
    """Returns about when each file ended. A copy may have the time of the copying."""
    changed = [log["modified"] + zone for log in logs]
    if is_asked or any(
        abs(time - log["events"][-1].get("time", 0)) < BURST_SECONDS for log, time in zip(logs, changed)
    ):
        return changed
    latest = max(event.get("time", event.get("after", 0)) for log in logs for event in log["events"])
    return [latest or time for time in changed]
