"""Lays the runs of all hosts on one clock. A host's clock may be wrong, but the gaps between its runs are not."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .entries import BURST_SECONDS
from .host_run import HostRun

# How far the clocks of two hosts in one zone may differ, and the first failures of one attempt on them.
SKEW_SECONDS, FAILING_SECONDS = 900, 3700
_ZONE_STEP, _LEAST_ZONE, _MOST_ZONE = 1800, 3000, 27 * 3600
_RUNS_COMPARED = 3
_UNIQUE_NAME = re.compile(r"_\d{16}$|^0x[0-9a-f]{8}")
# How much each speaks for two runs being one attempt, and against an offset.
_SAME_NAME, _SAME_MARK, _SAME_START, _SAME_OUTCOME, _NEAR_FAILURE = 8, 4, 2.5, 0.5, 0.5
_OTHER_ZONE, _AGAINST_THE_HOST, _MOST_DOUBT = 0.6, 3, 5


class Span(NamedTuple):
    """A run on the common clock, with what it may share with other hosts' runs."""

    run: HostRun
    start: float | None
    failed_at: float | None
    last: float | None
    # The communicators that no other attempt has, and the collectives and news that few others have.
    names: frozenset[str]
    marks: frozenset[object]
    # By how much its times may still be wrong.
    error: float = SKEW_SECONDS

    @classmethod
    def of(cls, run: HostRun, ahead: float = 0) -> Span:
        names = frozenset(name for process in run.processes for name in process.groups if _UNIQUE_NAME.search(name))
        return cls(run, run.start, run.failed_at, run.last, names, frozenset(_marks(run))).moved(ahead + run.zone)

    def moved(self, seconds: float, error: float = SKEW_SECONDS) -> Span:
        start, failed_at, last = (time and time - seconds for time in (self.start, self.failed_at, self.last))
        return self._replace(start=start, failed_at=failed_at, last=last, error=error)

    @property
    def time(self) -> float:
        return self.failed_at or self.last or 0

    def fails_apart(self, other: Span, offset: float = 0) -> bool:
        has_both = self.failed_at and other.failed_at
        return bool(has_both) and abs(self.time - other.time - offset) > FAILING_SECONDS


def _marks(run: HostRun) -> Iterator[object]:
    for line in run.failures:
        fields = line.fields
        if "index" in fields:
            yield fields["index"], fields.get("operator")
        elif line.kind == "heartbeat":
            yield line.news


def _gap(one: Span, other: Span) -> float:
    return one.start - other.start if one.start and other.start else one.time - other.time


def _likeness(one: Span, other: Span, offset: float) -> float:
    has_starts, miss = bool(one.start and other.start), abs(_gap(one, other) - offset)
    if miss > (BURST_SECONDS if has_starts else FAILING_SECONDS):
        return 0
    if one.names & other.names:
        return _SAME_NAME
    if one.fails_apart(other, offset) or (has_starts and 0 < len(one.names) == len(other.names)):
        return -1
    closeness = _SAME_START - miss / BURST_SECONDS if has_starts else _NEAR_FAILURE
    has_same_mark = bool(one.marks & other.marks) and miss <= BURST_SECONDS
    return closeness + _SAME_MARK * has_same_mark + _SAME_OUTCOME * (one.run.has_failed == other.run.has_failed)


def _doubt(offset: float, has_many_runs: bool, is_known: bool) -> float:
    """A clock is seldom more than minutes wrong, but it may well have another zone."""
    is_zone = _LEAST_ZONE < abs(offset) <= _MOST_ZONE
    error = abs(offset - round(offset / _ZONE_STEP) * _ZONE_STEP) if is_zone else abs(offset)
    doubt = error / SKEW_SECONDS + _OTHER_ZONE * (is_zone and has_many_runs)
    return min(doubt + _AGAINST_THE_HOST * (is_known and abs(offset) > BURST_SECONDS), _MOST_DOUBT)


def _offset(own: Sequence[Span], model: Sequence[Span], is_known: bool) -> tuple[float, float]:
    """Returns how far a host is ahead of the model, and how wrong that may be."""

    def score(offset: float) -> float:
        likeness = sum(max((_likeness(one, other, offset) for other in model), key=abs) for one in own)
        return likeness - _doubt(offset, len(own) + len(model) > 2, is_known)

    best = max((0, *(_gap(one, other) for one in own for other in model)), key=score)
    return best, BURST_SECONDS / 3 if is_known or score(best) > _SAME_START else SKEW_SECONDS


def _telling(spans: Sequence[Span]) -> list[Span]:
    failed = [span for span in spans[:-_RUNS_COMPARED] if span.run.has_failed]
    return [*failed[-_RUNS_COMPARED:], *spans[-_RUNS_COMPARED:]]


def on_one_clock(runs: Mapping[str, Sequence[HostRun]], asked: Mapping[str | None, float]) -> dict[str, list[Span]]:
    """The model is the host that knows most runs, and among these the one whose clock is in the middle."""
    spans = {host: [Span.of(run, asked.get(host, 0)) for run in own] for host, own in runs.items() if own}
    knowledge = {host: (sum(bool(span.start) for span in own), len(own)) for host, own in spans.items()}
    most = max(knowledge.values())
    best = sorted((host for host in spans if knowledge[host] == most), key=lambda host: spans[host][-1].start or 0)
    model = best[len(best) // 2]
    telling = _telling(spans[model])
    for host, own in spans.items():
        move = (0, 0) if host == model else _offset(_telling(own), telling, {host, model} <= asked.keys())
        spans[host] = [span.moved(*move) for span in own]
    return spans


def distance(one: Span, other: Span) -> float:
    """Returns how far apart two runs are. That is infinite if they cannot be of one attempt."""
    if one.names & other.names:
        return 0
    if one.start and other.start:
        # A rank may start late, but not long after the others have given up.
        first, apart = one if one.start < other.start else other, abs(one.start - other.start)
        is_after_end = first.failed_at and (first.last or 0) + SKEW_SECONDS < max(one.start, other.start)
        is_other = apart > 2 * SKEW_SECONDS or is_after_end or (one.fails_apart(other) and apart > BURST_SECONDS)
        return math.inf if is_other else apart
    begun, rest = (one, other) if one.start else (other, one)
    if begun.start and begun.start > rest.time + max(one.error, other.error):
        return math.inf
    if begun.start and not begun.failed_at:
        return FAILING_SECONDS + abs(rest.time - begun.start)
    apart = min(abs(own - its) for own in (one.time, one.last or 0) for its in (other.time, other.last or 0))
    return apart if apart <= FAILING_SECONDS else math.inf


def nearest(spans: Sequence[Span], chosen: Span) -> Span | None:
    best = min(reversed(spans), key=lambda span: distance(span, chosen), default=None)
    return best if best and distance(best, chosen) < math.inf else None
