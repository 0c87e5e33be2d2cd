"""Picks one attempt among the runs of all hosts: the latest that failed."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from .entries import BURST_SECONDS
from .writers import HostRun

# How far the clocks of two hosts in one zone may differ, and the first failures of one attempt on them.
_SKEW_SECONDS, _FAILING_SECONDS = 900, 3700
_ZONE_STEP, _MAX_ZONE = 1800, 27 * 3600
_RUNS_COMPARED = 3
_UNIQUE_NAME = re.compile(r"_\d{16}$|^0x[0-9a-f]{8}")


class Pick(NamedTuple):
    runs: dict[str, HostRun]
    # From the files that have the output of many hosts.
    common: list[HostRun]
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
        return (2 if has_starts else 0.5) + (4 if one.marks & other.marks and (is_close or has_starts) else 0)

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


def _by_ranks(
    runs: Sequence[HostRun], own: Mapping[str, Sequence[HostRun]], picked: Mapping[str, HostRun]
) -> HostRun | None:
    """Returns the run of a common file whose lines fit the attempt. Each line is by the clock of its rank's host."""
    spans: dict[int | None, tuple[float, float]] = {}
    for host, run in picked.items():
        position = next(index for index, it in enumerate(own[host]) if it is run)
        before, after = own[host][:position][-1:], own[host][position + 1 :][:1]
        since = run.start or (before[0].last if before else None) or 0
        span = since, (after[0].start or after[0].failed_at if after else None) or math.inf
        largest = (
            max(it.groups.values(), key=lambda group: group.size).member if it.groups else it.rank
            for it in run.processes
        )
        spans.update(dict.fromkeys(largest, span))
    spans.pop(None, None)

    def votes(run: HostRun) -> int:
        lines = (
            (spans[it.rank], line.time) for it in run.processes if it.rank in spans for line in it.lines if line.time
        )
        return sum(1 if since - 1 <= time < until else -1 for (since, until), time in lines)

    best = max(reversed(runs), key=lambda run: (votes(run), run.has_failed), default=None)
    return best if best and votes(best) >= 0 else None


def pick(
    runs: Mapping[str, Sequence[HostRun]],
    common: Sequence[Sequence[HostRun]],
    ahead: Mapping[str | None, float],
    is_one_job: bool,
) -> Pick:
    spans = {host: [_span(run, ahead.get(host)) for run in own] for host, own in runs.items() if own}
    shared = sorted((_span(run, None) for own in common for run in own), key=lambda span: span.time)
    last_shared = next((span for span in reversed(shared) if span.run.has_failed), shared[-1] if shared else None)
    if not spans:
        matching = (last_shared and _nearest([_span(run, None) for run in own], last_shared) for own in common)
        found = [
            span.run for span in matching if span and last_shared and (span.time >= last_shared.time - BURST_SECONDS)
        ]
        return Pick({}, found, len(shared) - len(found))
    knowledge = {host: (sum(bool(it.start) for it in own), len(own)) for host, own in spans.items()}
    most = max(knowledge.values())
    best = sorted((host for host in spans if knowledge[host] == most), key=lambda host: spans[host][-1].start or 0)
    model = best[len(best) // 2]
    for host, own in spans.items():
        offset = (
            _offset(_telling(own), _telling(spans[model]), host in ahead and model in ahead) if host != model else 0
        )
        own[:] = [span.moved(offset) for span in own]
    everyone = [(host, span) for host, own in spans.items() for span in own]
    failed = [entry for entry in everyone if entry[1].run.has_failed]
    # A common file may alone show that the latest attempt has failed.
    for span in [it for it in reversed(spans[model]) if it.start and not it.run.has_failed][:_RUNS_COMPARED]:
        if last_shared and last_shared.run.has_failed and _by_ranks([last_shared.run], runs, {model: span.run}):
            failed += (
                [(model, span)] if (span.start or 0) + ahead.get(model, 0) <= last_shared.time + _SKEW_SECONDS else []
            )
    host, chosen = max(failed or everyone, key=lambda entry: (entry[1].start or entry[1].time, entry[1].time))
    matched = _matching(spans, chosen)
    # Now that the hosts are known, a typical one stands for the attempt.
    if starts := [(span.start, name) for name, span in matched.items() if span.start]:
        host = median_low(starts)[1]
        chosen = matched[host]
        matched = _matching(spans, chosen)
    picked = {name: matched[name].run for name in (matched if is_one_job else _same_job(matched, host))}
    position = next(index for index, span in enumerate(spans[host]) if span is chosen)
    fitting = filter(None, (_by_ranks(own, runs, picked) for own in common))
    return Pick(picked, list(fitting), position, len(spans[host]) - position - 1)
