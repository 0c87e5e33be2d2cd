"""Follows the waits to the rank that waits for nobody."""

from __future__ import annotations

import re

from ....module_utils._job_logs.account import BLOCKED
from ..causes import MEANINGS
from ..document import UNKNOWN
from ..processes import Process
from .graph import WaitGraph
from .verdict import MAX_PARTIES, Accusation, Verdict, by_host, certain

_RERUN = "Run it again with HCCL_DIAGNOSE_ENABLE=1 and HCCL_ENTRY_LOG_ENABLE=1, and diagnose it while it hangs"
_FEW_LINKS = 4
# The libraries raise these for another rank's fault.
_OF_LIBRARIES = re.compile(r"$|Runtime|Dist|Engine|Actor|Ray")


def _accused(graph: WaitGraph, end: Process) -> Accusation:
    waits = graph.waiters.get(end) or [next(iter(own.items())) for own in list(graph.waits.values())[:1]]
    own = [(end, line) for line in end.said("transfer", "unkillable")]
    cause = "transfer" if end in graph.failed_copies else "silent" if end.is_read else "unread"
    return Accusation(end, "blocked" if end.state == BLOCKED else cause, [*own, *waits])


def first_to_abort(graph: WaitGraph) -> Verdict | None:
    """A rank's own exception may speak of a connection too. Its launcher then ends the ranks beside it."""
    job = graph.job
    aborted = [it for it, lines in job.complaints.items() if all(line.kind == "aborted" for line in lines)]
    ranks = [process for process in aborted if process.is_rank]
    if len(ranks) != 1 or not (ranks[0].own_exit or ranks[0].said("uncaught")):
        return None
    process, line = ranks[0], ranks[0].complaints[0]
    mates = [it for it in job.ranks.by_host[process.host] if it is not process]
    if any(mate in job.complaints for mate in mates) or not set(graph.silent) <= set(mates):
        return None
    blame = Accusation(process, "exception", [(process, line)], line.fields.get("exception", ""))
    if not (_OF_LIBRARIES.match(blame.detail) or job.ranks.has_gaps):
        return certain([blame])
    suspects = [blame, *(_accused(graph, end) for end in graph.silent)]
    return Verdict(UNKNOWN, suspects=suspects, advice="Read the first suspect's exception") if graph.silent else None


def end_of_chain(graph: WaitGraph) -> Verdict | None:
    ends = list(dict.fromkeys((*graph.named_ends, *graph.silent)))
    if not ends:
        return None
    marked = [end for end in ends if end.said("unkillable", "transfer")]
    if len(marked) == 1:
        return certain([_accused(graph, marked[0])])
    if len(ends) == 1 and _is_truly_silent(graph, ends[0]):
        has_lost_a_peer = ends[0].said("peer-gone", "aborted") or (ends[0].said("recv-failed") and not graph.waits)
        return certain(
            [_accused(graph, ends[0])], UNKNOWN if has_lost_a_peer and not graph.waits_for_itself(ends[0]) else None
        )
    ends.sort(key=lambda process: not process.is_read)
    unread = [end for end in ends if not end.is_read]
    # The fault may as well be in the path to a rank that was not read.
    links = {it: line for end in unread for it, line in graph.waiters.get(end, ()) if line.kind in ("link", "pair")}
    suspects = [_accused(graph, end) for end in ends[:MAX_PARTIES]]
    suspects += [Accusation(it, "dead-pair", [(it, line)]) for it, line in links.items() if len(links) <= _FEW_LINKS]
    return Verdict(UNKNOWN, suspects=suspects, advice=MEANINGS["unread"].advice if unread else _RERUN)


def _is_truly_silent(graph: WaitGraph, end: Process) -> bool:
    """Silence counts only where the rank's errors would have been read, and it cannot be waiting for an unread one."""
    job = graph.job
    has_errors_read = any(process in job.complaints for process in job.ranks.by_host.get(end.host, ()))
    if not end.is_read or not (end.state or end.has_output or end.lines or has_errors_read):
        return False
    # Its complaint may be among those whose host is unknown.
    if end.rank is None and any(process.is_rank and not process.host for process in job.complaints):
        return False
    # Links have failed between other ranks, so the collective may wait for those.
    is_linked = any(line.kind in ("link", "pair") for __, line in graph.waiters.get(end, ()))
    if graph.waits and job.lines_of("link") and not is_linked:
        return False
    # Ranks that set up their links all give up at once, before a launcher can end them.
    is_at_set_up = not graph.waits and not end.was_told_to_end
    return is_at_set_up or not job.ranks.has_gaps or graph.waits_for_itself(end)


def no_end(graph: WaitGraph) -> Verdict | None:
    job = graph.job
    if not (graph.waits or graph.waiters):
        return None
    if job.ranks.unread:
        suspects = by_host(Accusation(job.references.of_rank(rank), "unread") for rank in job.ranks.unread)
        return Verdict(UNKNOWN, suspects=suspects, words="all ranks that were read only waited")
    ring = graph.ring()
    suspects = [Accusation(it, "cycle", graph.waiters[it]) for it in ring if len(ring) < len(job.ranks.all)]
    return Verdict(UNKNOWN, [], suspects, "all ranks waited alike, and none logged a fault", _RERUN)
