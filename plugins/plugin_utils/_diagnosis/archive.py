"""Takes in each host's account, and credits each log to the host that wrote it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from ...module_utils._job_logs.account import Event, HostAccount, LogFile
from ...module_utils._job_logs.formats import KERNEL_KINDS
from .addresses import Directory
from .document import Gap
from .outputs import output_runs
from .processes import Line, Process
from .runs import Run, joined, live_runs, pid_of, plog_runs


class Archive:
    def __init__(self, accounts: Iterable[tuple[str | None, HostAccount]], directory: Directory) -> None:
        self._directory = directory
        self._fields: dict[object, Event] = {}
        self._readers: Counter[object] = Counter()
        self.kernel: dict[str | None, list[Line]] = defaultdict(list)
        self.gaps: list[Gap] = []
        # How far each host's clock is ahead of UTC, if it was asked.
        self.ahead: dict[str | None, float] = {}
        self.hosts: list[str] = []
        # Those whose running ranks are known.
        self.watched: set[str | None] = set()
        found = [(host, piece) for host, account in accounts for piece in self._pieces(host, account)]
        pieces: dict[str | None, list[Run]] = defaultdict(list)
        for host, piece in found:
            self._credit(piece, host)
            pieces[piece.processes[0].host if piece.is_local else host].append(piece)
        self.runs = {host: joined(own) for host, own in pieces.items()}

    def _pieces(self, host: str | None, account: HostAccount) -> list[Run]:
        self.hosts += [host] if host else []
        self.gaps += [{"host": host or "", "why": why} for why in account["unread"]]
        if account["ahead"] is not None:
            self.ahead[host] = account["ahead"]
        if account["live"] is not None:
            self.watched.add(host)
        logs: dict[object, LogFile] = {}
        for log in account["files"]:
            path, events = log["path"], log["events"]
            self.kernel[host] += [
                Line(it["kind"], it.get("time"), path, it["line"], it) for it in events if it["kind"] in KERNEL_KINDS
            ]
            if log.get("is_cut"):
                self.gaps.append({"host": host or "", "why": f"{path} was read only in part"})
            if own := [event for event in events if event["kind"] not in KERNEL_KINDS]:
                logs.setdefault(hash(repr((len(own), own[0], own[-1]))), {**log, "events": own})
        self._readers.update(logs.keys())
        new = [(log, source) for source, log in logs.items() if self._readers[source] == 1]
        return [
            *plog_runs([entry for entry in new if pid_of(entry[0]) is not None], self._fields),
            *(run for log, source in new if pid_of(log) is None for run in output_runs(log, source, self._fields)),
            *live_runs(account["live"] or ()),
        ]

    def _credit(self, piece: Run, reader: str | None) -> None:
        """A file is its reader's, unless others have read it too, or it has the lines of several hosts."""
        own = piece.processes
        launchers = {it.rank - it.local_rank for it in own if it.rank is not None and it.local_rank is not None}
        names, servers = {it.named_host for it in own if it.named_host}, {it.server for it in own if it.server}
        is_foreign = any(self._named(process) not in (None, reader) for process in own)
        is_mixed = is_foreign or max(len(names), len(servers), len(launchers)) > 1
        is_common = not reader or is_mixed or any(self._readers[source] > 1 for source in piece.sources)
        for process in own:
            process.host = (self._named(process) or process.named_host or process.server) if is_common else reader

    def _named(self, process: Process) -> str | None:
        chips = self._directory.npus_at(process.address)
        by_chip = next(iter(chips))[0] if len(chips) == 1 else None
        return self._directory.host(process.server) or by_chip or self._directory.host(process.named_host)
