"""Transfers and connections that failed between two ranks, and the end that they have in common."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..causes import COLLECTIVE_WAITS, MEANINGS
from ..document import NETWORK, UNKNOWN
from ..job.stall import StalledJob
from ..processes import LoggedLine, Process
from .kernel import is_timely
from .verdict import MAX_PARTIES, Accusation, Verdict, certain


class Edge(NamedTuple):
    source: Process
    target: Process
    writer: Process
    line: LoggedLine


def edges_of(job: StalledJob, *kinds: str) -> list[Edge]:
    edges = []
    for process, line in job.lines_of(*kinds):
        fields = line.fields
        source = job.references.at(fields["by_server"], fields["by_physical"]) if "by_server" in fields else process
        if (target := job.references.peer_in(process, line)) and target is not source:
            edges.append(Edge(source, target, process, line))
    return edges


def broken_path(job: StalledJob) -> Verdict | None:
    edges = [edge for edge in edges_of(job, "retry") if job.is_early(edge.writer, edge.line)]
    lost = [
        Edge(it.informer, it.subject, it.writer, it.line) for it in job.beats if it.status == "lost" and it.informer
    ]
    lost = [edge for edge in lost if _is_cut_off(job, edge)]
    return _common_end(job, edges + lost) if edges or lost else None


def _is_cut_off(job: StalledJob, lost: Edge) -> bool:
    """`dead` has found no rank that died. But each that gives up is lost too, to those that wait longer or never."""
    if lost.target not in job.complaints:
        return True
    has_heard = any(line.news[0] == "lost" for line in lost.target.said("heartbeat")) or lost.target.said("retry")
    return bool(has_heard) and (lost.source in job.complaints or not lost.target.said(*COLLECTIVE_WAITS))


def dead_links(job: StalledJob) -> Verdict | None:
    """Two ranks that each try to connect to the other are both alive, so the fault is between them."""
    edges = edges_of(job, "link", "pair")
    tried = {(edge.source, edge.target) for edge in edges}
    mutual = [edge for edge in edges if (edge.target, edge.source) in tried]
    ends = {edge.source for edge in mutual}
    if len(ends) != 2:
        return _common_end(job, mutual) if mutual else None
    # One of the two may have tried further peers in vain.
    wider = _common_end(
        job, [edge for edge in edges if edge.source in ends and edge.target not in job.complaints] + mutual
    )
    if wider.culprits and wider.culprits[0].process in ends:
        return wider
    pair = _common_end(job, mutual)
    return certain(pair.suspects, NETWORK) if pair.suspects and len({end.host for end in ends}) == 2 else pair


def _common_end(job: StalledJob, edges: Sequence[Edge]) -> Verdict:
    pairs = list(dict.fromkeys(frozenset((edge.source, edge.target)) for edge in edges))
    counts = Counter(end for pair in pairs for end in pair)
    ends = list(dict.fromkeys(end for edge in edges for end in (edge.target, edge.source)))
    if common := [end for end in ends if counts[end] == len(pairs)]:
        return _judged(job, [_accused(end, edges) for end in common], edges)
    hosts = [end for end in ends[:2] if end.host and all(end.host in {it.host for it in pair} for pair in pairs)]
    if hosts:
        return _judged(
            job, [_accused(end, edges, is_whole_host=True) for end in {it.host: it for it in hosts}.values()], edges
        )
    (first, most), (__, second) = counts.most_common(2)
    words = f"{len(pairs)} pairs of ranks could not reach each other, and they have no end in common"
    advice = "Look at the switches, and run the gate with gate_ping=true"
    return Verdict(NETWORK, [], [_accused(first, edges)] if most > second else [], words, advice)


def _accused(end: Process, edges: Sequence[Edge], is_whole_host: bool = False) -> Accusation:
    own = edges if is_whole_host else [edge for edge in edges if end in (edge.source, edge.target)]
    told = (edge.line.fields["hca"] for edge in own if edge.source is end and "hca" in edge.line.fields)
    hca = None if is_whole_host else next(told, end.hca)
    return Accusation(end, "path", [(edge.writer, edge.line) for edge in own], is_whole_host=is_whole_host, hca=hca)


def _judged(job: StalledJob, blames: list[Accusation], edges: Sequence[Edge]) -> Verdict:
    """`blames` are the one or two ends that all edges have."""
    dropped = [blame for blame in blames if _has_dropped(job, blame)]
    if len(dropped) == 1:
        dropped[0].cause = "port-down"
        return certain(dropped)
    ends, first = dict.fromkeys(end for edge in edges for end in (edge.target, edge.source)), blames[0]
    own = [end for end in ends if end.host == first.process.host] if first.is_whole_host else [first.process]
    others = [end for end in ends if end not in own]
    # Peers that are all on one host may have died together.
    has_witnesses = len({other.host for other in others if other.host}) > 1 or (
        len(own) == 1 < len(others) and all(map(job.is_alive, others))
    )
    if len(blames) == 1 and has_witnesses:
        return certain(blames, NETWORK if all(_is_up(job, end) for end in own) else UNKNOWN)
    blames += [_accused(other, edges) for other in others[:MAX_PARTIES] if len(blames) == 1]
    for blame in blames:
        blame.cause = "dead-pair"
    blames.sort(key=lambda blame: _is_up(job, blame.process))
    kind = NETWORK if all(_is_up(job, end) for end in ends) else UNKNOWN
    return Verdict(kind, suspects=blames, advice=MEANINGS["dead-pair"].advice)


def _has_dropped(job: StalledJob, blame: Accusation) -> bool:
    """Only an HCA's link is in the kernel's log."""
    host, is_hca = blame.process.host, blame.hca or blame.process.physical is None
    drops = [line for line in job.kernel.get(host, ()) if line.kind == "netdev-down"] if is_hca and host else []
    return any(is_timely(job, host, line) for line in drops)


def _is_up(job: StalledJob, end: Process) -> bool:
    """A port that no rank is known for is up if no rank of its host has died."""
    own = job.ranks.by_host.get(end.host, []) if end.host and not end.is_rank else [end]
    return any(map(job.is_alive, own)) and all(job.is_alive(process) or process.was_told_to_end for process in own)
