"""Ranks that time out like the others, but in another call, or much later."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..document import JOB
from ..job.stall import waited_seconds
from ..processes import Process
from .graph import WaitGraph, Waits
from .verdict import Accusation, Verdict, by_host, certain, minority, one_host

_BETWEEN_TWO = ("send", "recv", "receive", "coalesced")
_LEAST_LATE_SECONDS = 60


def _calls(graph: WaitGraph) -> Iterator[tuple[str | None, Waits]]:
    """Yields the waits of each communicator. Where the lines name none, those with one number are one call."""
    for group, waits in graph.waits.items():
        if group or all(line.fields.get("member", process.rank) == process.rank for process, line in waits.items()):
            yield group, waits
        else:
            by_index: dict[object, Waits] = defaultdict(dict)
            for process, line in waits.items():
                by_index[line.fields.get("index")][process] = line
            yield from ((None, own) for index, own in by_index.items() if index is not None)


def _difference(waits: Waits) -> tuple[str, dict[Process, object]] | None:
    """Returns the first field on which the ranks of one collective must agree, and do not."""
    operators = {line.fields.get("operator", "").lower().replace("_", "") for line in waits.values()}
    if any(word in operator for operator in operators for word in _BETWEEN_TWO):
        return None
    has_own_counts = any(operator.endswith("v") or "alltoall" in operator for operator in operators)
    for name in ("index", "operator", *(() if has_own_counts else ("count", "data_type"))):
        values = {process: line.fields.get(name) for process, line in waits.items() if name in line.fields}
        if len(set(values.values())) > 1:
            return name, values
    return None


def _judged(graph: WaitGraph, group: str | None, waits: Waits) -> Verdict | None:
    name, values = _difference(waits) or ("", {})
    # A rank may be behind because it waits for one that is missing here.
    if not values or (name == "index" and not graph.is_whole(group)):
        return None
    odd = minority(values)
    if odd is None and name == "index":
        lowest = min(waits[process].fields["index"] for process in values)
        odd = [process for process, value in values.items() if value == lowest]
    # Nameless communicators side by side may each have their own count.
    if any(graph.wait_counts[process] > 1 for process in odd or ()) or (not group and len(odd or values) > 2):
        return None
    usual = next((f", not {value}" for process, value in values.items() if odd and process not in odd), "")
    details = ((process, f"{name.replace('_', ' ')} {values[process]}{usual}") for process in odd or values)
    blames = [Accusation(process, "mismatch", [(process, waits[process])], detail) for process, detail in details]
    if odd and (len(odd) == 1 or (group and graph.is_whole(group))):
        return one_host(blames, JOB)
    return Verdict(JOB, suspects=by_host(blames) if odd else blames)


def odd_call(graph: WaitGraph) -> Verdict | None:
    return next(filter(None, (_judged(graph, group, waits) for group, waits in _calls(graph))), None)


def late_call(graph: WaitGraph) -> Verdict | None:
    for waits in graph.waits.values():
        times = {process: line.time for process, line in waits.items() if line.time and graph.job.is_set(process)}
        in_order = sorted(times, key=times.__getitem__)
        for index in range((len(in_order) + 1) // 2, len(in_order)):
            before, first = in_order[index - 1 : index + 1]
            if times[first] - times[before] > max(waited_seconds(first, waits[first]), _LEAST_LATE_SECONDS):
                late = in_order[index:]
                is_only_late = all(graph.wait_counts[process] == 1 for process in late)
                return (
                    one_host((Accusation(it, "late", [(it, waits[it])]) for it in late), JOB) if is_only_late else None
                )
    return None


def other_communicator(graph: WaitGraph) -> Verdict | None:
    """All ranks wait, but a few in another communicator than most. Each side then waits for the other."""
    *few, most = sorted((own for group, own in graph.waits.items() if group), key=len) or [{}]
    apart = [Accusation(it, "mismatch", [(it, line)]) for own in few for it, line in own.items() if it not in most]
    if not apart or 2 * len(most) <= graph.job.ranks.count or len(graph.wait_counts) != graph.job.ranks.size:
        return None
    return certain(apart) if len(apart) == 1 else Verdict(JOB, suspects=apart)
