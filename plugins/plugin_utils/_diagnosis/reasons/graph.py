"""Who waits for whom, across all communicators."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property

from ..causes import COLLECTIVE_WAITS
from ..job.stall import StalledJob
from ..processes import LoggedLine, Process, Said
from .paths import edges_of
from .set_up import absentees

Waits = dict[Process, LoggedLine]


class WaitGraph:
    def __init__(self, job: StalledJob) -> None:
        self.job = job
        # The ranks that each one names, and the other way round.
        self.peers: dict[Process, Waits] = defaultdict(dict)
        self.waiters: dict[Process, list[Said]] = defaultdict(list)
        # The wait of each rank in each communicator. None is one that the lines do not name.
        self.waits: dict[str | None, Waits] = defaultdict(dict)
        named = [(edge.source, edge.target, edge.line) for edge in edges_of(job, "link", "pair", "wait")]
        named += [(root, absent, line) for absent, (root, line) in absentees(job).items()]
        # The handler of a failed copy writes the same lines as that of a wait.
        self.failed_copies = dict(job.lines_of("transfer"))
        for process, peer, line in named:
            if process not in self.failed_copies and peer not in self.peers[process]:
                self.peers[process][peer] = line
                self.waiters[peer].append((process, line))
        for process in (process for process in job.complaints if process not in self.failed_copies):
            fullest_last = sorted(process.said(*COLLECTIVE_WAITS), key=lambda line: len(line.fields))
            own = {process.group_in(line): line for line in fullest_last}
            for group in [group for group in own if group] or own:
                self.waits[group][process] = own[group]
        # In how many communicators each rank waits.
        self.wait_counts = Counter(process for own in self.waits.values() for process in own)

    def is_whole(self, group: str | None) -> bool:
        """Returns whether all its ranks wait in it. Of one whose size is not known, all ranks of the job must wait."""
        waits = self.waits[group]
        own = next(iter(waits)).groups.get(group or "")
        return len(waits) >= own.size if own else len(self.wait_counts) >= self.job.ranks.count

    def has_all_ranks(self, group: str | None) -> bool:
        """Returns whether any rank may be in it."""
        return group in self.job.ranks.world or group not in self.job.ranks.members

    def waits_for_itself(self, process: Process) -> bool:
        return not self.peers.get(process) and any(line.is_local for line in process.said("wait"))

    @cached_property
    def named_ends(self) -> list[Process]:
        """The ranks that others name, and that wait for nobody. The most named comes first."""
        free = (it for it in self.waiters if not (self.peers.get(it) or it.said("link", "init-failed")))
        ends = (process for process in free if process not in self.wait_counts or self.waits_for_itself(process))
        return sorted(ends, key=lambda process: -len(self.waiters[process]))

    @cached_property
    def silent(self) -> list[Process]:
        """The ranks without a complaint in the communicators where others wait. The most missed comes first."""
        ranks = self.job.ranks
        groups = [list(ranks.members[name].values()) for name in self.waits if name and not self.has_all_ranks(name)]
        missed: dict[Process, float] = defaultdict(float)
        for members in (*groups, *([ranks.all] if any(map(self.has_all_ranks, self.waits)) else ())):
            quiet = [it for it in members if it not in self.job.complaints or it in self.failed_copies]
            for process in quiet:
                missed[process] += 1 / len(quiet)
        return sorted(missed, key=lambda process: -missed[process])

    def ring(self) -> list[Process]:
        """Returns the ranks that are left when all those are taken away for which nobody waits."""
        waiters = Counter({process: len(own) for process, own in self.waiters.items()})
        queue = [process for process in self.peers if not waiters[process]]
        while queue:
            for peer in self.peers.get(queue.pop(), ()):
                waiters[peer] -= 1
                queue += [] if waiters[peer] else [peer]
        return [process for process, own in self.peers.items() if own and waiters[process]]
