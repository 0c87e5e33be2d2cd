"""Picks one attempt among the runs of all hosts: the latest that failed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .runs import Run

# The ranks of one attempt start within this time, by clocks that are only a little wrong.
_TOGETHER_SECONDS, _ECHO_SECONDS = 900, 60
_ZONE_STEP, _MAX_ZONE = 1800, 26 * 3600
_MAX_RUNS = 24
_UNIQUE_NAME = re.compile(r"_\d{16}$|^0x[0-9a-f]{8}")


class Choice(NamedTuple):
    runs: dict[str | None, Run]
    has_failed: bool
    # How many other attempts began before it, and after it.
    earlier: int = 0
    later: int = 0


def _names(run: Run) -> set[str]:
    """Returns the names of its communicators that no other attempt has."""
    return {name for process in run.processes for name in process.groups if _UNIQUE_NAME.search(name)}


def _roots(run: Run) -> set[tuple[str, str | None, int]]:
    return {(name, own.root, own.size) for it in run.processes for name, own in it.groups.items() if own.root}


def _time(run: Run) -> float:
    return run.start or run.first or 0


def _distance(one: Run, other: Run) -> float:
    """Returns how much later one is. Without both starts it is rough, since ranks fail a time-out apart."""
    if one.start and other.start:
        return one.start - other.start
    return (one.failed_at or one.last or 0) - (other.failed_at or other.last or 0)


def _counterpart(model: Run, model_runs: Sequence[Run], own: Sequence[Run]) -> Run | None:
    """Returns a host's run of the model's attempt. Its clock may be wrong, but the gaps between its runs are not."""
    names = _names(model)
    if named := next((run for run in reversed(own) if names & _names(run)), None):
        return named
    # What is another run of the model's host by name is not this one.
    others = {name for run in model_runs if run is not model for name in _names(run)} - names
    own = [run for run in own if not others & _names(run)]

    def echoes(run: Run) -> int:
        offset = _time(run) - _time(model)
        return sum(any(abs(_time(it) - offset - _time(other)) < _ECHO_SECONDS for it in own) for other in model_runs)

    likely = [run for run in own if _may_match(run, model, model_runs) or echoes(run) > 1]
    if len(likely) < 2:
        return next(iter(likely), None)
    return max(likely, key=lambda run: (echoes(run), -_off_zone(_distance(run, model)), -abs(_distance(run, model))))


def _off_zone(seconds: float) -> float:
    """Returns by how much two clocks differ beside their zones."""
    rest = abs(seconds - round(seconds / _ZONE_STEP) * _ZONE_STEP)
    return rest if 3000 < abs(seconds) <= _MAX_ZONE else abs(seconds)


def _may_match(run: Run, model: Run, model_runs: Sequence[Run]) -> bool:
    if not (run.first and model.first):
        return model is model_runs[-1] or bool(model.first)
    nearest = min(model_runs, key=lambda other: _off_zone(_distance(run, other)))
    if nearest is not model and _off_zone(_distance(run, nearest)) < _off_zone(_distance(run, model)):
        return False
    if not (run.start and model.start):
        has_ended = bool(run.failed_at or not run.start) and bool(model.failed_at or not model.start)
        return abs(_distance(run, model)) <= _MAX_ZONE if has_ended else _time(run) <= (model.last or 0) + _MAX_ZONE
    distance = _distance(run, model)
    if abs(distance) <= _TOGETHER_SECONDS or _off_zone(distance) <= _TOGETHER_SECONDS / 2:
        return True
    # With any clock, it has then run for as long as the model.
    ages = [(it.last or 0) - _time(it) for it in (run, model)]
    return bool(_roots(run) & _roots(model)) and min(ages) > 0 and abs(ages[0] - ages[1]) <= _ECHO_SECONDS


def _same_job(runs: Mapping[str | None, Run], model: str | None) -> dict[str | None, Run]:
    """Leaves out the hosts that only share communicators among themselves, and so ran another job."""
    keys = {host: {*_roots(run), *_names(run)} for host, run in runs.items()}
    hosts: dict[object, list[str | None]] = defaultdict(list)
    for host, own in keys.items():
        for key in own:
            hosts[key].append(host)
    reached, queue = {model}, [model]
    while queue:
        for other in (other for key in keys[queue.pop()] for other in hosts.pop(key, ()) if other not in reached):
            reached.add(other)
            queue.append(other)
    sizes = {host: [own.size for it in run.processes for own in it.groups.values()] for host, run in runs.items()}
    size = max((size for host in reached for size in sizes[host]), default=0)
    # A host that never came as far as the others has only its own small communicators.
    has_room = size > sum(bool(it.groups) for host in reached for it in runs[host].processes)
    return {
        host: run
        for host, run in runs.items()
        if host in reached or not (keys[host] and keys[model]) or (has_room and max(sizes[host]) < size)
    }


def choose(all_runs: Mapping[str | None, Sequence[Run]], is_one_job: bool) -> Choice:
    runs = {host: own[-_MAX_RUNS:] for host, own in all_runs.items() if own}
    failed = {host: [run for run in own if run.has_failed] for host, own in runs.items()}
    latest = {host: own[-1] for host, own in (failed if any(failed.values()) else runs).items() if own}
    if not latest:
        return Choice({}, has_failed=False)

    def attempt_of(model: str | None) -> dict[str | None, Run]:
        found = {host: _counterpart(latest[model], runs[model], own) for host, own in runs.items() if host != model}
        matched = {model: latest[model], **{host: run for host, run in found.items() if run}}
        return matched if is_one_job else _same_job(matched, model)

    def typical(hosts: Sequence[str | None]) -> str | None:
        """Returns the host that knows most runs, and among these the one whose clock is in the middle."""
        knowledge = {host: (bool(latest[host].start), len(runs[host])) for host in hosts}
        most = max(knowledge.values())
        best = sorted((host for host in hosts if knowledge[host] == most), key=lambda host: _time(latest[host]))
        return best[len(best) // 2]

    model = typical(list(latest))
    chosen, tried = attempt_of(model), set["str | None"]()
    # A few hosts may show a later failure, which ended the others without a word.
    while len(tried) < _MAX_RUNS:
        tried.add(model)
        newer = [host for host, run in latest.items() if host not in tried and _is_newer(run, chosen, host, model)]
        if not newer:
            break
        model = typical(newer)
        chosen = attempt_of(model)
    position = list(all_runs[model]).index(chosen[model])
    return Choice(chosen, any(failed.values()), position, len(all_runs[model]) - position - 1)


def _is_newer(run: Run, chosen: Mapping[str | None, Run], host: str | None, model: str | None) -> bool:
    if host in chosen:
        return _time(run) > _time(chosen[host])
    return (run.last or 0) > (chosen[model].last or 0)
