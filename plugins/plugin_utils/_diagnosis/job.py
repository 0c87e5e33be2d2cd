"""One attempt of a job on one clock, without the lines that it had outlived."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

from .addresses import AddressBook
from .causes import COLLECTIVE_WAITS, END, MEANINGS
from .clocks import offsets
from .processes import LoggedLine, Process, times_of
from .ranks import Ranks

_DEFAULTS = {"HCCL_EXEC_TIMEOUT": 1836, "HCCL_CONNECT_TIMEOUT": 120}
# A heartbeat is missed, and RDMA gives up, after about this long.
SILENCE_SECONDS = 30
# What is this much later than the first complaint may be its result. Less is within the error of the clocks.
_TIE_SECONDS = 15
# A job that still worked this long after a line has outlived it.
OUTLIVED_SECONDS = 600


class Beat(NamedTuple):
    """News of HCCL's heartbeat."""

    status: str
    subject: Process
    informer: Process | None
    # The first line of it, its writer, and whether any rank but the informer has heard it.
    line: LoggedLine
    writer: Process
    has_spread: bool


def timeout_of(process: Process, name: str = "HCCL_EXEC_TIMEOUT") -> float:
    value = process.settings.get(name, "").partition(".")[0]
    return int(value) if value.isdigit() and int(value) else _DEFAULTS[name]


def waited_seconds(process: Process, line: LoggedLine) -> float:
    """Returns how long the rank had waited when it wrote the line."""
    if line.kind == "watchdog":
        return int(line.fields["value"]) / 1000 if line.fields.get("value", "").isdigit() else 0
    if line.kind in COLLECTIVE_WAITS:
        return timeout_of(process)
    if line.kind in ("link", "pair", "absent", "present", "init-failed", "no-root"):
        return timeout_of(process, "HCCL_CONNECT_TIMEOUT")
    return SILENCE_SECONDS if line.kind in ("retry", "heartbeat") else 0


class StalledJob:
    def __init__(self, ranks: Ranks, kernel: Mapping[str | None, Sequence[LoggedLine]], book: AddressBook) -> None:
        self.ranks, self.kernel, self.book = ranks, kernel, book
        self.offsets = offsets(ranks.processes)
        for process in ranks.processes:
            offset = self.offsets.get(process.host, 0)
            moved = (line._replace(time=line.time and line.time - offset) for line in process.lines)
            process.lines = sorted(moved, key=lambda line: line.time or float("inf"))
        # When the job stopped working.
        self.stalled_at = self._stall()
        for process in ranks.processes:
            # A clock that could not be set may be hours off, so the rank's own last line stands in.
            own_stall = max(
                times_of(it for it in process.lines if MEANINGS[it.kind].role != END), default=0
            ) - 2 * timeout_of(process)
            oldest = ((self.stalled_at or 0) if self.is_set(process) else own_stall) - OUTLIVED_SECONDS
            process.lines = [line for line in process.lines if (line.time or oldest) >= oldest]
        self.complaints = {process: found for process in ranks.processes if (found := process.complaints)}
        self._first_complaints: dict[str | None, float] = {}
        for process, lines in self.complaints.items():
            for time in times_of(lines)[:1]:
                for clock in (process.host, *([None] if self.is_set(process) else ())):
                    self._first_complaints[clock] = min(time, self._first_complaints.get(clock, time))

    def is_set(self, process: Process) -> bool:
        """Returns whether its times can be compared with those of the other hosts."""
        return process.host in self.offsets or len(self.ranks.by_host) == 1

    def _stall(self) -> float | None:
        own = [it for it in self.ranks.processes if self.is_set(it)] or self.ranks.processes
        waits = [
            line.time - waited_seconds(process, line)
            for process in own
            for line in process.said(*COLLECTIVE_WAITS, "link", "init-failed", "no-root")[:1]
            if line.time
        ]
        last_words = [
            line.time - waited_seconds(process, line)
            for process in own
            for line in [it for it in process.lines if it.time and MEANINGS[it.kind].role != END][-1:]
            if line.time
        ]
        # The others may go on for long before they need a rank that has died.
        exits = times_of(filter(None, (process.own_exit for process in own if process.host in self.offsets)))
        lost = times_of(beat.line for beat in self._beats() if beat.status == "lost" and not beat.subject.complaints)
        typical = (
            [median_low(waits or last_words)] if waits or last_words else times_of(it for p in own for it in p.lines)
        )
        return min([*typical, *exits, *(time - SILENCE_SECONDS for time in lost)], default=None)

    def is_early(self, process: Process, line: LoggedLine) -> bool:
        """Returns whether the line is no later than the first complaint, as far as the clocks can tell."""
        first = self._first_complaints.get(None if self.is_set(process) else process.host)
        return first is None or line.time is None or line.time <= first + _TIE_SECONDS

    def _beats(self) -> list[Beat]:
        heard: dict[object, list[tuple[LoggedLine, Process]]] = {}
        for process in self.ranks.processes:
            for line in process.said("heartbeat"):
                heard.setdefault(id(line.fields), []).append((line, process))
        return [self._beat(copies) for copies in heard.values()]

    def _beat(self, copies: list[tuple[LoggedLine, Process]]) -> Beat:
        line, writer = min(copies, key=lambda it: (not self.is_set(it[1]), it[0].time or float("inf")))
        fields = line.fields
        informer = self.ranks.at(fields["by_server"], fields["by_physical"]) if "by_server" in fields else None
        status = fields["status"].split()[-1]
        subject = self.ranks.at(fields["peer_server"], fields["peer_physical"])
        return Beat(status, subject, informer, line, writer, any(other is not informer for __, other in copies))

    @cached_property
    def beats(self) -> list[Beat]:
        """The heartbeat's news from before the ranks began to give up, the oldest first."""
        early = (beat for beat in self._beats() if self.is_early(beat.writer, beat.line))
        return sorted(early, key=lambda beat: beat.line.time or float("inf"))

    def lines_of(self, *kinds: str) -> Iterable[tuple[Process, LoggedLine]]:
        return [(process, line) for process in self.ranks.processes for line in process.lines if line.kind in kinds]

    def is_alive(self, process: Process) -> bool:
        """Returns whether it showed life after the job had stalled."""
        return bool(process.state or process in self.complaints or process.said("heartbeat"))
