"""Picks one attempt among the runs of all hosts: the latest that failed."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from ..processes import LoggedLine, Process, times_of
from .alignment import FAILING_SECONDS, Span, nearest, on_one_clock
from .archive import Archive
from .entries import BURST_SECONDS
from .host_run import HostRun

_MAX_TRIES = 16
_ALWAYS = (0, math.inf)


class Pick(NamedTuple):
    runs: dict[str, HostRun]
    # From the files that have the output of many hosts.
    common: list[HostRun]
    # Between which times each host's lines belong to it.
    bounds: dict[str, tuple[float, float]]
    # How many other attempts began before it, and after it.
    earlier: int = 0
    later: int = 0
    # The hosts whose run has no start, and has ended together with another of their runs.
    crowded: frozenset[str] = frozenset()

    @property
    def processes(self) -> list[Process]:
        return [process for run in (*self.runs.values(), *self.common) for process in run.processes]

    def kernel_lines(self, host: str | None, lines: Sequence[LoggedLine]) -> list[LoggedLine]:
        """Returns those of the attempt, in the zone of its other logs."""
        zone = self.runs[host].zone if host in self.runs else 0
        since, until = self.bounds.get(host or "", _ALWAYS)
        moved = (line.earlier(-zone) for line in lines)
        return [line for line in moved if line.time is None or since <= line.time < until]


def pick(archive: Archive, is_one_job: bool) -> Pick:
    if not any(archive.runs.values()):
        return _of_common(archive.common)
    spans = on_one_clock(archive.runs, archive.asked)
    # A run without a start has its place by its failure, which is later than any start of its attempt.
    everyone = [(host, span) for host, own in spans.items() for span in own]
    everyone.sort(key=lambda entry: (entry[1].start or entry[1].time, entry[1].run.has_failed), reverse=True)
    tries, seen = list[Pick](), set[HostRun]()
    for host, span in everyone:
        # A common file may alone show that an attempt has failed.
        if span.run.has_failed or not tries or (archive.common and span.run not in seen and len(tries) < _MAX_TRIES):
            attempt = _attempt_of(host, span, spans, is_one_job)
            tries.append(attempt._replace(common=_fitting(archive.common, attempt)))
            seen.update(attempt.runs.values())
            if span.run.has_failed or any(run.has_failed for run in tries[-1].common):
                return tries[-1]
    return tries[0]


def _attempt_of(host: str, chosen: Span, spans: Mapping[str, Sequence[Span]], is_one_job: bool) -> Pick:
    def matching(model: Span) -> dict[str, Span]:
        return {**{name: span for name, own in spans.items() if (span := nearest(own, model))}, host: chosen}

    matched = matching(chosen)
    # A start tells attempts apart better than a failure does.
    if not chosen.start and (starts := [(span.start, name) for name, span in matched.items() if span.start]):
        matched = matching(matched[median_low(starts)[1]])
    runs = {name: matched[name].run for name in (matched if is_one_job else _same_job(matched, host))}
    began = min((span.start for span in matched.values() if span.start), default=None)
    bounds = {name: _bounds([span.run for span in spans[name]], matched[name], began) for name in runs}
    position = [span.run for span in spans[host]].index(chosen.run)
    crowded = frozenset(name for name in runs if _is_crowded(matched[name], spans[name]))
    return Pick(runs, [], bounds, position, len(spans[host]) - position - 1, crowded)


def _is_crowded(span: Span, own: Sequence[Span]) -> bool:
    gaps = (abs((other.last or 0) - (span.last or 0)) for other in own if other.run is not span.run)
    return not span.start and any(gap <= BURST_SECONDS for gap in gaps)


def _same_job(spans: Mapping[str, Span], model: str) -> list[str]:
    """Leaves out the hosts that only share communicators among themselves, and so ran another job."""
    keys: dict[str, set[object]] = {}
    sizes: dict[str, int] = {}
    hosts: dict[object, list[str]] = defaultdict(list)
    for host, span in spans.items():
        groups = [it for process in span.run.processes for it in process.groups.items()]
        keys[host] = {*span.names, *((name, own.root, own.size) for name, own in groups if own.root)}
        sizes[host] = max((own.size for __, own in groups), default=0)
        for key in keys[host]:
            hosts[key].append(host)
    reached, queue = {model}, [model]
    while queue:
        found = {other for key in keys[queue.pop()] for other in hosts.pop(key, ())} - reached
        reached |= found
        queue += found
    size = max(sizes[host] for host in reached)
    # A host that never came as far as the others has only its own small communicators.
    has_room = size > sum(bool(process.groups) for host in reached for process in spans[host].run.processes)
    return [it for it in spans if it in reached or not (keys[it] and keys[model]) or (has_room and sizes[it] < size)]


def _bounds(runs: Sequence[HostRun], span: Span, began: float | None) -> tuple[float, float]:
    """`began` is the attempt's start on the common clock."""
    run, position = span.run, runs.index(span.run)
    before, after = runs[:position][-1:], runs[position + 1 :][:1]
    earliest = began + (run.last or 0) - (span.last or 0) - span.error if began else 0
    since = run.start - 1 if run.start else max([earliest, *(it.last for it in before if it.last)])
    return since, next(filter(None, (it.start or it.failed_at for it in after)), math.inf)


def _fitting(files: Sequence[Sequence[HostRun]], attempt: Pick) -> list[HostRun]:
    """Returns the run of each common file that belongs to the attempt. Each line has the clock of its rank's host."""
    hosts = {it.likely_rank: host for host, run in attempt.runs.items() for it in run.processes if it.is_rank}
    hosts.pop(None, None)

    def fit(run: HostRun) -> int:
        known = (
            (process, attempt.bounds.get(process.host or hosts.get(process.rank, ""))) for process in run.processes
        )
        return sum(1 if own[0] <= time < own[1] else -1 for it, own in known if own for time in times_of(it.lines))

    def apart(run: HostRun) -> float:
        return min(abs((own.last or 0) - (run.last or 0)) for own in attempt.runs.values())

    votes = {run: fit(run) for runs in files for run in runs}
    best = [max(reversed(runs), key=lambda run: (votes[run], run.has_failed)) for runs in files if runs]
    if fitting := [run for run in best if votes[run] > 0]:
        # Without any start, the files of earlier attempts fit too.
        latest = max(run.last or 0 for run in fitting)
        return [run for run in fitting if (run.last or latest) >= latest - 2 * FAILING_SECONDS]
    # Where no rank tells, it is the one that ends nearest to the hosts' own logs.
    return sorted((run for run in votes if votes[run] == 0 and apart(run) < FAILING_SECONDS), key=apart)[:1]


def _are_apart(one: HostRun, other: HostRun) -> bool:
    hosts = [{process.host for process in run.processes} for run in (one, other)]
    return None not in hosts[0] | hosts[1] and not hosts[0] & hosts[1]


def _of_common(files: Sequence[Sequence[HostRun]]) -> Pick:
    """Without any host's own logs, the files' latest failure is the attempt."""
    spans = [[Span.of(run) for run in runs] for runs in files]
    everyone = [span for own in spans for span in own]
    if not everyone:
        return Pick({}, [], {})
    chosen = max(reversed(everyone), key=lambda span: (span.run.has_failed, span.time))
    near = filter(None, (nearest(own, chosen) for own in spans))
    # A host's own output may end long before the others give up.
    runs = [it.run for it in near if (it.last or 0) >= chosen.time - BURST_SECONDS or _are_apart(it.run, chosen.run)]
    others = [span for span in everyone if span.run not in runs]
    later = sum(span.time > chosen.time for span in others)
    return Pick({}, runs, {}, len(others) - later, later)
