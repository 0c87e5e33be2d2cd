"""One attempt of a job on one clock, without the lines that it had outlived."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from ..addresses import AddressBook
from ..causes import COLLECTIVE_WAITS, END, MEANINGS, SET_UP_WAITS
from ..processes import LoggedLine, Process, Said, times_of
from .clocks import offsets
from .ranks import Ranks
from .references import References

EXEC_TIMEOUT, CONNECT_TIMEOUT = "HCCL_EXEC_TIMEOUT", "HCCL_CONNECT_TIMEOUT"
_DEFAULTS = {EXEC_TIMEOUT: 1836, CONNECT_TIMEOUT: 120}
# A heartbeat is missed, and RDMA gives up, after about this long. A launcher waits as long before it reports an exit.
SILENCE_SECONDS = 30
# What is this much later than the first complaint may be its result. Less is within the error of the clocks.
_TIE_SECONDS = 15
# A job that still worked this long after a line has outlived it.
OUTLIVED_SECONDS = 600
_ALL = object()


class Beat(NamedTuple):
    """News of HCCL's heartbeat."""

    status: str
    subject: Process
    informer: Process | None
    # The first line of it, its writer, and whether any rank but the informer has heard it.
    line: LoggedLine
    writer: Process
    has_spread: bool


def timeout_of(process: Process, name: str) -> float:
    value = process.settings.get(name, "").partition(".")[0]
    return int(value) if value.isdigit() and int(value) else _DEFAULTS[name]


def waited_seconds(process: Process, line: LoggedLine) -> float:
    """Returns how long the rank had waited when it wrote the line."""
    if line.kind == "watchdog":
        return int(line.fields["value"]) / 1000 if line.fields.get("value", "").isdigit() else 0
    if line.kind in (*COLLECTIVE_WAITS, *SET_UP_WAITS):
        return timeout_of(process, EXEC_TIMEOUT if line.kind in COLLECTIVE_WAITS else CONNECT_TIMEOUT)
    return SILENCE_SECONDS if line.kind in ("retry", "heartbeat") else 0


def _own_words(process: Process) -> list[LoggedLine]:
    return [line for line in process.lines if line.time and MEANINGS[line.kind].role != END]


class StalledJob:
    def __init__(self, ranks: Ranks, kernel: Mapping[str | None, Sequence[LoggedLine]], book: AddressBook) -> None:
        self.ranks, self.kernel, self.book, self.references = ranks, kernel, book, References(ranks, book)
        self.offsets = offsets(ranks.processes)
        for process in ranks.processes:
            offset = self.offsets.get(process.host, 0)
            process.lines = sorted((line.earlier(offset) for line in process.lines), key=lambda it: it.time or math.inf)
        beats = self._beats()
        # Only a rank that lives can tell of its own failed transfer.
        self._tellers = {beat.subject for beat in beats if beat.status == "cqe"}
        # When the job stopped working.
        self.stalled_at = self._stall(beats)
        self._by_kind: dict[str, list[Said]] = defaultdict(list)
        for process in ranks.processes:
            oldest = self._oldest(process)
            process.lines = [line for line in process.lines if (line.time or oldest) >= oldest]
            for line in process.lines:
                self._by_kind[line.kind].append((process, line))
        self.complaints = {process: found for process in ranks.processes if (found := process.complaints)}
        # By host, and under _ALL among all hosts whose clocks are set.
        self._first_complaints: dict[object, float] = defaultdict(lambda: math.inf)
        for process, lines in self.complaints.items():
            for clock in (process.host, *([_ALL] if self.is_set(process) else ())):
                self._first_complaints[clock] = min(self._first_complaints[clock], lines[0].time or math.inf)
        # The news from before the ranks began to give up, the oldest first.
        kept = (beat for beat in beats if beat.line in beat.writer.lines and self.is_early(beat.writer, beat.line))
        self.beats = sorted(kept, key=lambda beat: beat.line.time or math.inf)

    def lines_of(self, *kinds: str) -> list[Said]:
        return [said for kind in kinds for said in self._by_kind.get(kind, ())]

    def is_set(self, process: Process) -> bool:
        """Returns whether its times can be compared with those of the other hosts."""
        return process.host in self.offsets or (bool(process.host) and len(self.ranks.by_host) == 1)

    def first_complaint(self, process: Process) -> float:
        """Returns the time of the first complaint that can be compared with its lines."""
        return self._first_complaints[_ALL if self.is_set(process) else process.host]

    def is_early(self, process: Process, line: LoggedLine) -> bool:
        """Returns whether the line is no later than the first complaint, as far as the clocks can tell."""
        allowed = _TIE_SECONDS + (SILENCE_SECONDS if line.kind == "exit" else 0)
        return line.time is None or line.time <= self.first_complaint(process) + allowed

    def is_alive(self, process: Process) -> bool:
        """Returns whether it showed life after the job had stalled."""
        return bool(
            process.state or process in self.complaints or process in self._tellers or process.said("heartbeat")
        )

    def _beats(self) -> list[Beat]:
        heard: dict[object, list[Said]] = defaultdict(list)
        for process in self.ranks.processes:
            for line in process.said("heartbeat"):
                heard[line.news].append((process, line))
        return [self._beat(copies) for copies in heard.values()]

    def _beat(self, copies: list[Said]) -> Beat:
        writer, line = min(copies, key=lambda it: (not self.is_set(it[0]), it[1].time or math.inf))
        status, subject, informer = line.news
        by = self.references.at(*informer) if informer else None
        return Beat(status, self.references.at(*subject), by, line, writer, any(it is not by for it, __ in copies))

    def _stall(self, beats: Sequence[Beat]) -> float | None:
        own = [process for process in self.ranks.processes if self.is_set(process)] or self.ranks.processes
        waits = [(it, line) for it in own for line in it.said(*COLLECTIVE_WAITS, *SET_UP_WAITS)[:1] if line.time]
        said = waits or [(process, line) for process in own for line in _own_words(process)[-1:]]
        began = [line.time - waited_seconds(process, line) for process, line in said if line.time]
        typical = [median_low(began)] if began else times_of(line for process in own for line in process.lines)
        # The others may go on for long before they need a rank that has died.
        exits = times_of(filter(None, (process.own_exit for process in own if process.host in self.offsets)))
        lost = times_of(beat.line for beat in beats if beat.status == "lost" and not beat.subject.complaints)
        return min([*typical, *exits, *(time - SILENCE_SECONDS for time in lost)], default=None)

    def _oldest(self, process: Process) -> float:
        """A clock that could not be set may be hours off, so the rank's own last line stands in."""
        if self.is_set(process):
            return (self.stalled_at or 0) - OUTLIVED_SECONDS
        return max(times_of(_own_words(process)), default=0) - 2 * timeout_of(process, EXEC_TIMEOUT) - OUTLIVED_SECONDS
