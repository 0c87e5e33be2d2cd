"""Sets the hosts' clocks by moments that all ranks log at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median_low

from ..processes import Process

# The best first. A heartbeat's news reaches all ranks in a second or two, and is near the failure. Ranks also finish
# a communicator's set-up almost together. They call one collective together too, unless one of them is late.
_NEWS, _SET_UP, _CALL = range(3)


def _moments(process: Process) -> Iterator[tuple[int, object, float | None]]:
    for line in process.lines:
        if line.kind == "heartbeat":
            yield _NEWS, line.news, line.time
        elif "called" in line.fields:
            yield _CALL, (line.fields.get("group"), line.fields.get("index")), line.fields["called"]
    yield from ((_SET_UP, name, own.joined) for name, own in process.groups.items())


def offsets(processes: Iterable[Process]) -> dict[str | None, float]:
    """Returns how far each host is ahead of the typical one. A host that shares no moment with that is left out."""
    moments: dict[tuple[int, object], dict[str | None, float]] = defaultdict(dict)
    for process in (process for process in processes if process.host):
        for kind, key, time in _moments(process):
            if time is not None:
                moments[kind, key][process.host] = min(time, moments[kind, key].get(process.host, time))
    best_first = sorted(moments, key=lambda key: (key[0], -len(moments[key])))
    shared = [moments[key] for key in best_first if len(moments[key]) > 1]
    found: dict[str | None, float] = {}
    # The second pass reaches the hosts that only share a moment with those of the first.
    for times in (*shared, *shared):
        known = [time - found[host] for host, time in times.items() if host in found]
        if known or not found:
            model = median_low(known or times.values())
            found.update({host: time - model for host, time in times.items() if host not in found})
    return found
