"""Picks one attempt among the runs of all hosts: the latest that failed."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from .entries import BURST_SECONDS
from .processes import times_of
from .writers import HostRun

# How far the clocks of two hosts in one zone may differ, and the first failures of one attempt on them.
_SKEW_SECONDS, _FAILING_SECONDS = 900, 3700
_ZONE_STEP, _MAX_ZONE = 1800, 27 * 3600
_RUNS_COMPARED, _MAX_TRIES = 3, 16
_UNIQUE_NAME = re.compile(r"_\d{16}$|^0x[0-9a-f]{8}")


class Pick(NamedTuple):
    runs: dict[str, HostRun]
    # From the files that have the output of many hosts.
    common: list[HostRun]
    # Between which times each host's lines belong to it.
    bounds: dict[str, tuple[float, float]]
    # How many other attempts began before it, and after it.
    earlier: int = 0
    later: int = 0


class _Span(NamedTuple):
    """A run on the clock of UTC, as far as its host has told that, with what it has in common with other hosts."""

    run: HostRun
    start: float | None
    failed_at: float | None
    last: float | None
    # The communicators that no other attempt has, and the collectives and news in which few others fail.
    names: frozenset[str]
    marks: frozenset[object]

    def moved(self, seconds: float) -> _Span:
        start, failed_at, last = (time and time - seconds for time in (self.start, self.failed_at, self.last))
        return self._replace(start=start, failed_at=failed_at, last=last)

    @property
    def time(self) -> float:
        return self.failed_at or self.last or math.inf


def _marks(run: HostRun) -> Iterator[object]:
    for line in run.failures:
        fields = line.fields
        if "index" in fields:
            yield fields["index"], fields.get("operator")
        elif line.kind == "heartbeat":
            yield fields["peer_server"], fields["peer_physical"], fields["status"].split()[-1], fields.get("by_server")


def _span(run: HostRun, ahead: float | None) -> _Span:
    names = frozenset(name for process in run.processes for name in process.groups if _UNIQUE_NAME.search(name))
    return _Span(run, run.start, run.failed_at, run.last, names, frozenset(_marks(run))).moved((ahead or 0) + run.zone)


def _distance(one: _Span, other: _Span) -> float | None:
    """Returns how far apart two runs on one clock are, or None if they cannot be of one attempt."""
    if one.names & other.names:
        return 0
    if one.start and other.start:
        # A rank may start late, but not after the others have given up.
        first, second = sorted((one, other), key=lambda it: it.start or 0)
        apart = abs(one.start - other.start)
        is_over = first.failed_at and (first.last or 0) + _SKEW_SECONDS < (second.start or 0)
        has_other_failure = (
            one.failed_at and other.failed_at and abs(one.failed_at - other.failed_at) > _FAILING_SECONDS
        )
        return None if apart > 2 * _SKEW_SECONDS or is_over or (has_other_failure and apart > BURST_SECONDS) else apart
    for early, late in ((one, other), (other, one)):
        if early.start and not early.failed_at:
            return _FAILING_SECONDS + late.time - early.start if early.start <= late.time + _SKEW_SECONDS else None
    if math.inf in (one.time, other.time):
        return 10 * _MAX_ZONE
    if any(it.start and it.start > two.time + _SKEW_SECONDS for it, two in ((one, other), (other, one))):
        return None
    apart = min(
        abs((it or math.inf) - (two or 0)) for it in (one.failed_at, one.last) for two in (other.failed_at, other.last)
    )
    return apart if apart <= _FAILING_SECONDS else None


def _off_zone(seconds: float) -> float:
    """Returns by how much two clocks differ beside their zones."""
    rest = abs(seconds - round(seconds / _ZONE_STEP) * _ZONE_STEP)
    return rest if 3000 < abs(seconds) <= _MAX_ZONE else abs(seconds)


def _offset(own: Sequence[_Span], model: Sequence[_Span], is_known: bool) -> float:
    """Returns how far a host is ahead of the model. Its clock may be wrong, but the gaps between its runs are not."""

    def gap(one: _Span, other: _Span) -> float:
        return one.start - other.start if one.start and other.start else one.time - other.time

    def evidence(one: _Span, other: _Span, offset: float) -> float:
        has_starts = bool(one.start and other.start)
        if not abs(gap(one, other) - offset) <= (BURST_SECONDS if has_starts else _FAILING_SECONDS):
            return 0
        has_other_end = (
            one.failed_at and other.failed_at and abs(one.failed_at - other.failed_at - offset) > _FAILING_SECONDS
        )
        if one.names & other.names:
            return 8
        if has_other_end or (has_starts and one.names and other.names and len(one.names) == len(other.names)):
            return -1
        is_close = abs(gap(one, other) - offset) <= BURST_SECONDS
        closeness = 2.5 - abs(gap(one, other) - offset) / BURST_SECONDS if has_starts else 0.5
        return (
            closeness
            + (one.run.has_failed == other.run.has_failed) / 2
            + (4 if one.marks & other.marks and (is_close or has_starts) else 0)
        )

    def score(offset: float) -> float:
        doubt = _off_zone(offset) / _SKEW_SECONDS + (abs(offset) > 3000) * (0.6 if len(own) + len(model) > 2 else 0)
        found = sum(max((evidence(one, other, offset) for other in model), key=abs) for one in own)
        return found - min(doubt + (3 if is_known and abs(offset) > BURST_SECONDS else 0), 5)

    gaps = (gap(one, other) for one in own for other in model)
    return max((0, *filter(math.isfinite, gaps)), key=score)


def _same_job(runs: Mapping[str, _Span], model: str) -> list[str]:
    """Leaves out the hosts that only share communicators among themselves, and so ran another job."""
    groups = {host: [it for own in span.run.processes for it in own.groups.items()] for host, span in runs.items()}
    keys = {
        host: {*runs[host].names, *((name, it.root, it.size) for name, it in own if it.root)}
        for host, own in groups.items()
    }
    hosts: dict[object, list[str]] = defaultdict(list)
    for host, own in keys.items():
        for key in own:
            hosts[key].append(host)
    reached, queue = {model}, [model]
    while queue:
        found = {other for key in keys[queue.pop()] for other in hosts.pop(key, ())} - reached
        reached |= found
        queue += found
    sizes = {host: max((it.size for __, it in own), default=0) for host, own in groups.items()}
    size = max(sizes[host] for host in reached)
    # A host that never came as far as the others has only its own small communicators.
    has_room = size > sum(bool(it.groups) for host in reached for it in runs[host].run.processes)
    return [it for it in runs if it in reached or not (keys[it] and keys[model]) or (has_room and sizes[it] < size)]


def _telling(spans: Sequence[_Span]) -> list[_Span]:
    failed = [span for span in spans if span.run.has_failed][-_RUNS_COMPARED:]
    return [
        span for index, span in enumerate(reversed(spans)) if index < _RUNS_COMPARED or any(span is it for it in failed)
    ]


def _nearest(spans: Sequence[_Span], chosen: _Span) -> _Span | None:
    fitting = [(apart, -index) for index, span in enumerate(spans) if (apart := _distance(span, chosen)) is not None]
    return spans[-min(fitting)[1]] if fitting else None


def _matching(spans: Mapping[str, Sequence[_Span]], chosen: _Span) -> dict[str, _Span]:
    return {host: span for host, own in spans.items() if (span := _nearest(own, chosen))}


def _bounds(runs: Sequence[HostRun], run: HostRun) -> tuple[float, float]:
    """Returns between which times a line of its host belongs to the run."""
    position = next(index for index, it in enumerate(runs) if it is run)
    before, after = runs[:position][-1:], runs[position + 1 :][:1]
    since = run.start or next((it.last + 1 for it in before if it.last), 0)
    return since - 1, next(filter(None, (it.start or it.failed_at for it in after)), math.inf)


def _fit(common: HostRun, picked: Mapping[str, HostRun], bounds: Mapping[str, tuple[float, float]]) -> int:
    """Counts the lines of a common file that fit the attempt, less those that do not. Each has its own host's clock."""
    hosts: dict[int | None, str] = {}
    for host, run in picked.items():
        for process in run.processes:
            largest = max(process.groups.values(), key=lambda group: group.size, default=None)
            hosts[largest.member if largest else process.rank] = host
    hosts.pop(None, None)
    known = ((it, bounds.get(it.host or hosts.get(it.rank, ""))) for it in common.processes)
    return sum(1 if own[0] <= time < own[1] else -1 for it, own in known if own for time in times_of(it.lines))


def _on_one_clock(runs: Mapping[str, Sequence[HostRun]], ahead: Mapping[str | None, float]) -> dict[str, list[_Span]]:
    """Sets all runs by the host that knows most of them, and among these by the one whose clock is in the middle."""
    spans = {host: [_span(run, ahead.get(host)) for run in own] for host, own in runs.items() if own}
    knowledge = {host: (sum(bool(it.start) for it in own), len(own)) for host, own in spans.items()}
    most = max(knowledge.values())
    best = sorted((host for host in spans if knowledge[host] == most), key=lambda host: spans[host][-1].start or 0)
    model = best[len(best) // 2]
    telling = _telling(spans[model])
    offsets = {host: _offset(_telling(own), telling, {host, model} <= ahead.keys()) for host, own in spans.items()}
    return {host: [span.moved(offsets[host] * (host != model)) for span in own] for host, own in spans.items()}


def _attempt_of(host: str, chosen: _Span, spans: Mapping[str, Sequence[_Span]], is_one_job: bool) -> Pick:
    matched = {**_matching(spans, chosen), host: chosen}
    # Now that the hosts are known, a typical one stands for the attempt.
    if not chosen.start and (starts := [(span.start, name) for name, span in matched.items() if span.start]):
        matched = {**_matching(spans, matched[median_low(starts)[1]]), host: chosen}
    picked = {name: matched[name].run for name in (matched if is_one_job else _same_job(matched, host))}
    bounds = {name: _bounds([span.run for span in spans[name]], run) for name, run in picked.items()}
    position = next(index for index, span in enumerate(spans[host]) if span is chosen)
    return Pick(picked, [], bounds, position, len(spans[host]) - position - 1)


def _with_common(pick: Pick, files: Sequence[Sequence[HostRun]]) -> Pick:
    def fitting(runs: Sequence[HostRun]) -> Iterator[HostRun]:
        fits = [(_fit(run, pick.runs, pick.bounds), run.has_failed, index) for index, run in enumerate(runs)]
        fit, __, index = max(fits, default=(-1, False, 0))
        # Where no rank tells, it must be of the same day.
        ends = (abs((run.last or 0) - (runs[index].last or run.last or 0)) for run in pick.runs.values())
        if fit > 0 or (fit == 0 and min(ends) < _FAILING_SECONDS):
            yield runs[index]

    return pick._replace(common=[run for runs in files for run in fitting(runs)])


def _of_common(files: Sequence[Sequence[HostRun]]) -> Pick:
    """Without any host's own logs, the files' latest failure is the attempt."""
    spans = [[_span(run, None) for run in runs] for runs in files]
    everyone = [span for own in spans for span in own]
    chosen = max(reversed(everyone), key=lambda span: (span.run.has_failed, span.time), default=None)
    nearest = (_nearest(own, chosen) for own in spans if chosen)
    found = [
        it.run
        for it in nearest
        if it and chosen and (it is chosen or (it.last or math.inf) >= chosen.time - BURST_SECONDS)
    ]
    return Pick({}, found, {}, len(everyone) - len(found))


def pick(
    runs: Mapping[str, Sequence[HostRun]],
    common: Sequence[Sequence[HostRun]],
    ahead: Mapping[str | None, float],
    is_one_job: bool,
) -> Pick:
    if not any(runs.values()):
        return _of_common(common)
    spans = _on_one_clock(runs, ahead)
    # A run without a start has its place by its failure, which is later than any start of its attempt.
    latest_first = sorted(
        ((host, span) for host, own in spans.items() for span in own),
        key=lambda entry: (entry[1].start or entry[1].time, entry[1].run.has_failed),
        reverse=True,
    )
    picks, seen = list[Pick](), set[int]()
    for host, span in latest_first:
        # A common file may alone show that an attempt has failed.
        if span.run.has_failed or not picks or (common and id(span.run) not in seen and len(picks) < _MAX_TRIES):
            picks.append(_with_common(_attempt_of(host, span, spans, is_one_job), common))
            seen.update(map(id, picks[-1].runs.values()))
            if span.run.has_failed or any(run.has_failed for run in (*picks[-1].runs.values(), *picks[-1].common)):
                return picks[-1]
    return picks[0]
