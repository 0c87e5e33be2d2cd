"""Takes in each host's account, and credits each log to the host that wrote it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...module_utils._job_logs.account import HostAccount, LiveRank, LogEvent, LogFile
from ...module_utils._job_logs.formats import KERNEL_KINDS
from .addresses import AddressBook
from .document import UnreadPlace
from .entries import BURST_SECONDS, dated, entries_of, pid_of
from .processes import INIT_KINDS, LoggedLine, Process
from .runs import cut
from .writers import HostRun, processes_of

_MAX_RANKS_OF_A_HOST = 16


class Archive:
    def __init__(self, accounts: Iterable[tuple[str | None, HostAccount]], book: AddressBook) -> None:
        self._book = book
        self._fields: dict[object, LogEvent] = {}
        self._seen: set[int] = set()
        # Each host's runs, the oldest first, and those of each file that has the output of many hosts.
        self.runs: dict[str, list[HostRun]] = defaultdict(list)
        self.common: list[list[HostRun]] = []
        self.kernel: dict[str | None, list[LoggedLine]] = defaultdict(list)
        self.omissions: list[UnreadPlace] = []
        self.hosts: list[str] = []
        # How far the clock of each host that was asked is ahead of UTC. Their running ranks are known too.
        self.ahead: dict[str | None, float] = {}
        for host, account in accounts:
            self._take(host, account)

    def _take(self, host: str | None, account: HostAccount) -> None:
        self.hosts += [host] if host else []
        cut_short = [f"{log['path']}: it was read only in part" for log in account["files"] if log.get("is_cut")]
        self.omissions += (UnreadPlace(host=host or "", why=why) for why in (*account["unread"], *cut_short))
        if account["ahead"] is not None:
            self.ahead[host] = account["ahead"]
        logs = list(filter(None, (self._new_events(host, log) for log in dated(account["files"]))))
        for origin, own in self._by_origin(host, logs).items():
            is_asked = account["now"] is not None
            if origin:
                self.runs[origin] += self._runs(origin, own, is_asked)
            else:
                plogs = [log for log in own if pid_of(log) is not None]
                files = [[log] for log in own if pid_of(log) is None]
                self.common += (self._runs(None, some, is_asked) for some in (plogs, *files) if some)
        if host and account["live"]:
            self._add_live(host, account["live"])

    def _new_events(self, host: str | None, log: LogFile) -> LogFile | None:
        """Takes out the kernel's lines. A file that another host has read, or a copy of one, counts once."""
        own = []
        for event in log["events"]:
            if event["kind"] in KERNEL_KINDS:
                self.kernel[host].append(
                    LoggedLine(event["kind"], event.get("time"), log["path"], event["line"], event)
                )
            else:
                own.append(event)
        # Lines without a time can be the same on two hosts.
        digest = hash(repr((len(own), own[:2], own[-2:], any("time" in event for event in own) or (host, log["path"]))))
        is_new = bool(own) and digest not in self._seen
        self._seen.add(digest)
        return {**log, "events": own} if is_new else None

    def _by_origin(self, reader: str | None, logs: Sequence[LogFile]) -> dict[str | None, list[LogFile]]:
        """A file is its reader's, unless it names another host, or has the lines of several."""
        plogs = [log for log in logs if pid_of(log) is not None]
        named = [(pid_of(log), it) for log in plogs for it in log["events"] if "server" in it and "physical" in it]
        chips = {(event["server"], event["physical"]) for __, event in named}
        # A host has each chip once. Its pods may each have an address, but they would not share a communicator.
        groups = {(event.get("group"), event["physical"], event["server"]) for __, event in named if "group" in event}
        is_pooled = (
            not reader or len({key[:2] for key in groups}) < len(groups) or any(it.get("is_shared") for it in plogs)
        )
        origins: dict[int | None, set[str | None]] = defaultdict(set)
        for pid, event in named if is_pooled else ():
            is_alone = len({server for server, __ in chips}) == 1
            origins[pid].add(self._host_in(event) or (reader if is_alone and reader else event["server"]))
        hosts = {host for own in origins.values() for host in own} or {reader}
        ranks = {it["member"] for log in plogs for it in log["events"] if it["kind"] in INIT_KINDS and "member" in it}
        found: dict[str | None, list[LogFile]] = defaultdict(list)
        for log in logs:
            if pid_of(log) is None:
                found[None if self._is_common(reader, log, ranks) else reader].append(log)
                continue
            told = (self._host_in(it) or it["server"] for it in log["events"] if "server" in it)
            likely = origins.get(pid_of(log), hosts)
            found[next(iter(likely)) if len(likely) == 1 else next(told, None)].append(log)
        return found

    def _is_common(self, reader: str | None, log: LogFile, own_ranks: set[int]) -> bool:
        events = log["events"]
        if not reader or any(self._host_in(event) not in (None, reader) for event in events):
            return True
        ranks = {event.get("rank", event.get("task")) for event in events} - {None}
        launchers = {it["rank"] - it["local_rank"] for it in events if "rank" in it and "local_rank" in it}
        # Slurm writes the output of all hosts on the first.
        is_open = "slurm" in log["path"].rpartition("/")[2] or (log.get("is_shared") and reader not in log["path"])
        return bool(
            is_open or len(launchers) > 1 or len(ranks) > _MAX_RANKS_OF_A_HOST or len(ranks) > len(own_ranks) > 0
        )

    def _host_in(self, event: LogEvent) -> str | None:
        chips = self._book.npus_at(event.get("address"))
        by_chip = next(iter(chips))[0] if len(chips) == 1 else None
        return self._book.host(event.get("server")) or by_chip or self._book.host(event.get("host"))

    def _runs(self, host: str | None, logs: Sequence[LogFile], is_asked: bool) -> list[HostRun]:
        zones = {log["path"]: log["zone"] for log in logs if "zone" in log}
        zone = next(iter(zones.values()), 0)
        # A copy of a file may have the time of the copying.
        ends = ((log, log["events"][-1].get("time", 0)) for log in logs)
        has_true_times = is_asked or any(abs(log["modified"] + zone - end) < BURST_SECONDS for log, end in ends)
        latest = max(it.get("time", it.get("after", 0)) for log in logs for it in log["events"])
        entries = [
            it
            for log in logs
            for it in entries_of(log, log["modified"] + zone if has_true_times else latest or log["modified"])
        ]
        cut_paths, runs = {log["path"] for log in logs if log.get("is_cut")}, []
        for own in cut(entries, has_one_clock=bool(host) or len(logs) > 1):
            processes = processes_of(own, cut_paths, self._fields)
            for process in processes:
                told = process.named_host or process.server
                process.host = host or self._book.host(process.server) or self._book.host(process.named_host) or told
            runs.append(
                HostRun(
                    processes,
                    next((zones[it.path] for it in own if it.path in zones), 0),
                    max(it.order for it in own),
                )
            )
        return runs

    def _add_live(self, host: str, ranks: Iterable[LiveRank]) -> None:
        jobs: dict[str | None, list[Process]] = defaultdict(list)
        for rank in sorted(ranks, key=lambda rank: rank["started"]):
            process = Process(host, rank["pid"], rank["rank"], started=rank["started"], state=rank["state"])
            process.physical = rank["devices"][0] if len(rank["devices"]) == 1 else None
            process.settings = {"size": str(rank["size"])} if rank["size"] else {}
            jobs[rank["job"]].append(process)
        runs = self.runs[host]
        for live in jobs.values():
            began, pids = live[0].started or 0, {process.pid for process in live}
            # Its logs are those that it has written since it began.
            newer = [run for run in runs if (run.last or math.inf) - run.zone >= began - BURST_SECONDS / 3]
            home = next((run for run in reversed(newer) if pids & {it.pid for it in run.processes}), None)
            home = home or next((run for run in reversed(newer) if not any(it.started for it in run.processes)), None)
            for process in live:
                process.started = (process.started or 0) + (home.zone if home else 0)
            runs[:] = [run for run in runs if run is not home]
            runs.append(HostRun([*(home.processes if home else ()), *live], home.zone if home else 0))
