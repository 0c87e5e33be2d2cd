"""Sets the hosts' clocks by moments that all ranks log at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median_low

from .processes import Process

# A heartbeat's news reaches all ranks in a second or two, and is near the failure. Ranks also finish a
# communicator's set-up almost together. They call one collective together too, unless one of them is late.
_NEWS, _SET_UP, _CALL = range(3)


def _moments(process: Process) -> Iterator[tuple[tuple[object, ...], float | None]]:
    for line in process.lines:
        fields = line.fields
        if line.kind == "heartbeat":
            status = "lost" if "lost" in fields["status"] else fields["status"]
            yield (_NEWS, fields["peer_server"], fields["peer_physical"], status, fields.get("by_server")), line.time
        elif "called" in fields:
            yield (_CALL, fields.get("group"), fields.get("index")), fields["called"]
    yield from (((_SET_UP, name), own.joined) for name, own in process.groups.items())


def offsets(processes: Iterable[Process]) -> dict[str | None, float]:
    """Returns how far each host is ahead of the typical one. A host that shares no moment with that is left out."""
    moments: dict[tuple[object, ...], dict[str | None, float]] = defaultdict(dict)
    for process in processes:
        for key, time in _moments(process):
            if time is not None and process.host:
                moments[key][process.host] = min(time, moments[key].get(process.host, time))
    shared = sorted(
        ((key[0], times) for key, times in moments.items() if len(times) > 1), key=lambda it: (it[0], -len(it[1]))
    )
    found: dict[str | None, float] = {}
    # The second pass reaches the hosts that only share a moment with those of the first.
    for __, times in (*shared, *shared):
        known = [time - found[host] for host, time in times.items() if host in found]
        if known or not found:
            model = median_low(known or times.values())
            found.update({host: time - model for host, time in times.items() if host not in found})
    return found
