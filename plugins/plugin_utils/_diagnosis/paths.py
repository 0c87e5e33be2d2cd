"""Transfers and connections that failed between two ranks, and the end that they have in common."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .document import NETWORK, UNKNOWN
from .job import StalledJob
from .own_faults import is_timely
from .processes import LoggedLine, Process
from .verdict import Accusation, Verdict, certain

_PING = "Run the gate on these hosts with gate_ping=true, and look at their links' history"


class Edge(NamedTuple):
    source: Process
    target: Process
    writer: Process
    line: LoggedLine


def edges_of(job: StalledJob, *kinds: str) -> list[Edge]:
    edges = []
    for process, line in job.lines_of(*kinds):
        fields = line.fields
        source = job.ranks.at(fields["by_server"], fields["by_physical"]) if "by_server" in fields else process
        if (target := job.ranks.peer_in(process, line)) and target is not source:
            edges.append(Edge(source, target, process, line))
    return edges


def _blame(process: Process, cause: str, edges: Sequence[Edge], is_whole_host: bool = False) -> Accusation:
    own = [
        it for it in edges if process in it[:2] or (is_whole_host and process.host in (it.source.host, it.target.host))
    ]
    hca = next((it.line.fields["hca"] for it in own if it.source is process and "hca" in it.line.fields), process.hca)
    lines = [(edge.writer, edge.line) for edge in own]
    return Accusation(process, cause, lines, is_whole_host=is_whole_host, hca=None if is_whole_host else hca)


def _is_up(job: StalledJob, end: Process) -> bool:
    """A port that no rank is known for is up to its whole host."""
    own = job.ranks.by_host.get(end.host, []) if end.physical is None and end.rank is None and end.host else []
    return job.is_alive(end) or (
        bool(own) and all(job.is_alive(it) or it.was_told_to_end for it in own) and any(map(job.is_alive, own))
    )


def common_end(job: StalledJob, edges: Sequence[Edge]) -> Verdict:
    pairs = {frozenset(edge[:2]) for edge in edges}
    ends = Counter(end for pair in pairs for end in pair)
    common = [end for end, count in ends.items() if count == len(pairs)]
    host_pairs = {frozenset(end.host or end for end in pair) for pair in pairs}
    hosts = Counter(host for pair in host_pairs for host in pair)
    common_hosts = [host for host, count in hosts.items() if count == len(host_pairs) and isinstance(host, str)]
    is_whole_host = not common
    common = common or [next(end for end in ends if end.host == host) for host in common_hosts]
    if not common:
        (first, most), (__, second) = ends.most_common(2)
        suspects = [_blame(first, "path", edges)] if most > second else []
        words = f"{len(pairs)} pairs of ranks could not reach each other, and they have no end in common"
        return Verdict(NETWORK, [], suspects, words, "Look at the switches, and run the gate with gate_ping=true")
    blames = [_blame(end, "path" if len(common) == 1 else "dead-pair", edges, is_whole_host) for end in common]
    dropped = [it for it in blames if any(is_timely(job, it.process.host, line) for line in _drops(job, it.process))]
    if len(dropped) == 1:
        dropped[0].cause = "port-down"
        return certain(dropped)
    end = common[0]
    others = [it for it in ends if (it.host != end.host if is_whole_host else it is not end)]
    peer_hosts = {other.host for other in others if other.host}
    # Peers that are all on one host may have died together.
    is_clear = len(peer_hosts) > 1 or (not is_whole_host and len(others) > 1 and all(map(job.is_alive, others)))
    if len(common) == 1 and is_clear:
        own = [it for it in ends if it.host == end.host] if is_whole_host else [end]
        return certain(blames, NETWORK if all(_is_up(job, it) for it in own) else UNKNOWN)
    if len(common) == 1:
        blames += [_blame(other, "dead-pair", edges) for other in others]
    blames.sort(key=lambda blame: _is_up(job, blame.process))
    return Verdict(NETWORK if all(_is_up(job, it) for it in ends) else UNKNOWN, suspects=blames, advice=_PING)


def _drops(job: StalledJob, end: Process) -> list[LoggedLine]:
    """Only an HCA's link is in the kernel's log."""
    is_hca = end.hca or any(line.fields.get("hca") for line in end.said("retry")) or end.physical is None
    return [line for line in job.kernel.get(end.host, ()) if line.kind == "netdev-down"] if is_hca and end.host else []


def broken_path(job: StalledJob) -> Verdict | None:
    edges = [edge for edge in edges_of(job, "retry") if job.is_early(edge.writer, edge.line)]
    lost = [beat for beat in job.beats if beat.status == "lost" and beat.informer]
    # A rank that hears the heartbeat's news has not died, so the path to it is broken.
    if any(beat.subject.said("heartbeat") or not beat.has_spread for beat in lost):
        edges += [Edge(beat.informer, beat.subject, beat.writer, beat.line) for beat in lost if beat.informer]
    return common_end(job, edges) if edges else None
