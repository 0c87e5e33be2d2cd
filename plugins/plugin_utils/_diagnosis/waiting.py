"""Follows who waits for whom, across all communicators, to the rank that waits for nobody."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from .causes import COLLECTIVE_WAITS, MEANINGS
from .document import JOB, UNKNOWN
from .job import StalledJob, waited_seconds
from .paths import edges_of
from .processes import LoggedLine, Process
from .set_up import absentees
from .verdict import Accusation, Verdict, by_host, certain, minority

_RERUN = "Run it again with HCCL_DIAGNOSE_ENABLE=1 and HCCL_ENTRY_LOG_ENABLE=1, and diagnose it while it hangs"
_FEW = 4
Waits = dict[Process, LoggedLine]


class WaitGraph:
    def __init__(self, job: StalledJob) -> None:
        self.job, ranks = job, job.ranks
        # The ranks that each one names.
        self.peers: dict[Process, dict[Process, LoggedLine]] = defaultdict(dict)
        # The wait of each rank in each communicator. None is one that the lines do not name.
        self.waits: dict[str | None, Waits] = defaultdict(dict)
        for edge in edges_of(job, "link", "pair", "wait"):
            self.peers[edge.source].setdefault(edge.target, edge.line)
        for absent, (writer, line) in absentees(job).items():
            self.peers[writer].setdefault(absent, line)
        for process in job.complaints:
            # The handler of a failed copy writes the same lines as that of a wait.
            if process.said("transfer"):
                self.peers.pop(process, None)
                continue
            fullest_last = sorted(process.said(*COLLECTIVE_WAITS), key=lambda line: len(line.fields))
            own = {ranks.group_of(process, line): line for line in fullest_last}
            for group in [group for group in own if group] or own:
                self.waits[group][process] = own[group]
        self.groups_of = Counter(process for own in self.waits.values() for process in own)

    def members(self, group: str | None) -> list[Process]:
        ranks = self.job.ranks
        return list(ranks.members[group].values()) if group in ranks.members and group not in ranks.world else ranks.all

    def is_whole(self, group: str | None) -> bool:
        """Returns whether all its ranks wait in it. Of one whose size is not known, all ranks of the job must wait."""
        waits, ranks = self.waits[group], self.job.ranks
        own = next(iter(waits)).groups.get(group or "")
        return len(waits) >= own.size if own else len(self.groups_of) >= max(ranks.size or 0, len(ranks.all))

    def waits_for_itself(self, process: Process) -> bool:
        lines = process.said("wait")
        is_local = any(line.fields.get("name") == "local" or line.fields.get("peer", 0) >> 31 for line in lines)
        return is_local and not self.peers.get(process)

    def is_end(self, process: Process) -> bool:
        if self.peers.get(process):
            return False
        is_waiting = process in self.groups_of or process.said("link", "init-failed")
        return not is_waiting or self.waits_for_itself(process)

    @cached_property
    def named_ends(self) -> Counter[Process]:
        return Counter(peer for own in self.peers.values() for peer in own if self.is_end(peer))

    @cached_property
    def silent(self) -> list[Process]:
        """The ranks that have no complaint in the communicators where others wait, those most waited for first."""
        missed: dict[Process, float] = defaultdict(float)
        seen: set[int] = set()
        for group in self.waits:
            members = self.members(group)
            if id(members) not in seen or members is not self.job.ranks.all:
                seen.add(id(members))
                quiet = [it for it in members if it not in self.job.complaints or it.said("transfer")]
                for process in quiet:
                    missed[process] += 1 / len(quiet)
        return sorted(missed, key=lambda process: (-self.named_ends[process], -missed[process]))

    def ring(self) -> list[Process]:
        """Returns the ranks that are left when all those are taken away for which nobody waits."""
        waiters = Counter(peer for own in self.peers.values() for peer in own)
        queue = [process for process in self.peers if not waiters[process]]
        while queue:
            for peer in self.peers.get(queue.pop(), ()):
                waiters[peer] -= 1
                queue += [] if waiters[peer] else [peer]
        return [process for process in self.peers if waiters[process]]


def _difference(graph: WaitGraph, group: str | None, waits: Waits) -> tuple[str, dict[Process, object]]:
    """Returns the first field on which the ranks of one collective must agree, and do not."""
    operators = {line.fields.get("operator", "").lower().replace("_", "") for line in waits.values()}
    if not any(word in operator for operator in operators for word in ("send", "recv", "receive", "coalesced")):
        has_own_counts = any(operator.endswith("v") or "alltoall" in operator for operator in operators)
        for name in ("index", "operator", *(() if has_own_counts else ("count", "data_type"))):
            values = {process: line.fields.get(name) for process, line in waits.items() if name in line.fields}
            if len(set(values.values())) > 1:
                # A rank may be behind because it waits for one that is missing here.
                return name, dict(values) if name != "index" or graph.is_whole(group) else {}
    return "", {}


def _calls(graph: WaitGraph) -> Iterator[tuple[str | None, Waits]]:
    """Yields the waits of each communicator. Where the lines name none, those with one number are one call."""
    for group, waits in graph.waits.items():
        if group or all(line.fields.get("member", it.rank) == it.rank for it, line in waits.items()):
            yield group, waits
        else:
            by_index: dict[object, Waits] = defaultdict(dict)
            for process, line in waits.items():
                by_index[line.fields.get("index")][process] = line
            yield from ((None, own) for index, own in by_index.items() if index is not None)


def odd_call(graph: WaitGraph) -> Verdict | None:
    for group, waits in _calls(graph):
        name, values = _difference(graph, group, waits)
        odd = minority(values) if values else []
        if odd is None and name == "index":
            lowest = min(waits[process].fields["index"] for process in values)
            odd = [process for process, value in values.items() if value == lowest]
        # Nameless communicators side by side may each have their own count.
        if odd == [] or any(graph.groups_of[it] > 1 for it in odd or ()) or (not group and len(odd or values) > 2):
            continue
        usual = next((f", not {value}" for process, value in values.items() if odd and process not in odd), "")
        details = ((it, f"{name.replace('_', ' ')} {values[it]}{usual}") for it in odd or values)
        blames = [Accusation(process, "mismatch", [(process, waits[process])], detail) for process, detail in details]
        is_sure = odd and len(by_host(blames)) == 1 and (len(odd) == 1 or (group and graph.is_whole(group)))
        return certain(by_host(blames)) if is_sure else Verdict(JOB, suspects=by_host(blames) if odd else blames)
    return None


def late_call(graph: WaitGraph) -> Verdict | None:
    job = graph.job
    for waits in graph.waits.values():
        timed = sorted(
            ((line.time, it) for it, line in waits.items() if line.time and job.is_set(it)), key=lambda it: it[0]
        )
        gaps = (
            index
            for index in range(len(timed) - 1, 0, -1)
            if timed[index][0] - timed[index - 1][0] > max(waited_seconds(timed[index][1], waits[timed[index][1]]), 60)
        )
        index = next(gaps, None)
        late = [process for __, process in timed[index:]] if index else []
        if late and 2 * len(late) <= len(timed) and all(graph.groups_of[process] == 1 for process in late):
            blames = by_host(Accusation(process, "late", [(process, waits[process])]) for process in late)
            return certain(blames) if len(blames) == 1 else Verdict(JOB, suspects=blames)
    return None


def _blame(graph: WaitGraph, end: Process) -> Accusation:
    lines = (
        [(process, own[end]) for process, own in graph.peers.items() if end in own] if end in graph.named_ends else []
    )
    if (raised := end.said("exception")) and end not in graph.job.complaints and not end.was_told_to_end:
        return Accusation(end, "exception", [(end, raised[-1])], raised[-1].fields["exception"])
    if failed := end.said("transfer"):
        return Accusation(end, "transfer", [(end, failed[0]), *lines])
    lines = lines or [next(iter(own.items())) for own in list(graph.waits.values())[:1]]
    return Accusation(
        end, "silent" if end.is_read else "unread", [*((end, it) for it in end.said("unkillable")), *lines]
    )


def end_of_chain(graph: WaitGraph, has_gaps: bool) -> Verdict | None:
    """Silence counts only where the rank's errors would have been read, and a launcher has not silenced many."""
    job, named = graph.job, [process for process, __ in graph.named_ends.most_common()]
    ends = list(dict.fromkeys((*named, *graph.silent)))
    if not ends:
        return None
    marked = [
        it
        for it in ends
        if it.said("unkillable", "transfer")
        or (it.said("exception") and not it.was_told_to_end and it not in job.complaints)
    ]
    if len(marked) == 1:
        return certain([_blame(graph, marked[0])])
    end = ends[0]
    is_heard = (
        end.state
        or end.has_output
        or end.lines
        or any(it in job.complaints for it in job.ranks.by_host.get(end.host, ()))
    )
    # Ranks that set up their links all give up at once, before a launcher can end them.
    is_set_up = not graph.waits and named == [end] and not end.was_told_to_end
    if len(ends) == 1 and end.is_read and is_heard and (is_set_up or not has_gaps or graph.waits_for_itself(end)):
        return certain(
            [_blame(graph, end)],
            UNKNOWN if (end in job.complaints or end.said("recv-failed")) and not graph.waits_for_itself(end) else None,
        )
    ends.sort(key=lambda process: not process.is_read)
    suspects = [_blame(graph, process) for process in ends]
    # The fault may as well be in the path to a rank that was not read.
    links = [
        (it, line)
        for it, own in graph.peers.items()
        for peer, line in own.items()
        if not peer.is_read and line.kind in ("link", "pair")
    ]
    suspects += [
        Accusation(process, "dead-pair", [(process, line)])
        for process, line in dict(links).items()
        if len(links) <= _FEW
    ]
    return Verdict(
        UNKNOWN, suspects=suspects, advice=_RERUN if all(it.is_read for it in ends) else MEANINGS["unread"].advice
    )


def no_end(graph: WaitGraph) -> Verdict | None:
    job = graph.job
    if not (graph.waits or graph.peers):
        return None
    if job.ranks.unread:
        suspects = by_host(Accusation(job.ranks.of_rank(rank), "unread") for rank in job.ranks.unread)
        return Verdict(UNKNOWN, [], suspects, "all ranks that were read only waited", MEANINGS["unread"].advice)
    ring = graph.ring()
    sizes = sorted((own for group, own in graph.waits.items() if group), key=len)
    if len(sizes) > 1 and len(sizes[-1]) > len(job.ranks.all) / 2:
        # They wait for each other in different communicators, which is a fault of the job's own.
        apart = [
            Accusation(it, "mismatch", [(it, line)])
            for own in sizes[:-1]
            for it, line in own.items()
            if it not in sizes[-1]
        ]
        if apart:
            return certain(apart) if len(apart) == 1 else Verdict(JOB, suspects=apart)
    suspects = [
        Accusation(it, "cycle", [(it, next(iter(graph.peers[it].values())))])
        for it in ring
        if len(ring) < len(job.ranks.all)
    ]
    return Verdict(UNKNOWN, [], suspects, "all ranks waited alike, and none logged a fault", _RERUN)
