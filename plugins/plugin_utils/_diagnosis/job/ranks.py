"""The ranks of one attempt: one record for each, whichever logs tell of it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from ..addresses import AddressBook
from ..processes import LOW_PIDS, MAX_RANKS_OF_A_HOST, Process

# The servers that these jobs use have at least as many chips.
_FULL_HOST = 8


class Ranks:
    def __init__(self, found: Sequence[Process], book: AddressBook, missing_hosts: Collection[str]) -> None:
        """`missing_hosts` may belong to the job, and have told nothing."""
        self.missing_hosts = missing_hosts
        # The communicators that have all ranks, and their size.
        self.world, size = _world(found)
        self.size = max((int(it.settings["size"]) for it in found if "size" in it.settings), default=size)
        for process in found:
            if process.rank is None:
                process.rank = next((own.member for name, own in process.groups.items() if name in self.world), None)
        self.by_rank: dict[int, Process] = {}
        self.processes = self._merged(found)
        # How many ranks each host has, and the host of each such block of ranks.
        self.width, self._blocks = self._hosts_of_blocks()
        self.all = [process for process in self.processes if process.is_rank]
        self.by_host: dict[str | None, list[Process]] = defaultdict(list)
        self.members: dict[str, dict[int, Process]] = defaultdict(dict)
        for process in self.all:
            process.host = process.host or self.host_of(process.rank)
            self.by_host[process.host].append(process)
            for name, own in process.groups.items():
                self.members[name][own.member] = process
        for host, own_ranks in self.by_host.items():
            facts = book.probed.get(host or "")
            _number_chips(own_ranks, {chip["logic_id"]: key for key, chip in facts.chips.items()} if facts else {})

    @cached_property
    def unread(self) -> list[int]:
        """The ranks of which no log tells, or only a part of one."""
        return [rank for rank in range(self.size or 0) if rank not in self.by_rank or not self.by_rank[rank].is_read]

    @property
    def count(self) -> int:
        return max(self.size or 0, len(self.all))

    @property
    def has_gaps(self) -> bool:
        return bool(self.unread if self.size else self.missing_hosts)

    def host_of(self, rank: int | None) -> str | None:
        return None if rank is None else self._blocks.get(rank // self.width)

    def _merged(self, found: Sequence[Process]) -> list[Process]:
        hosts_of_pids: dict[int | None, set[str]] = defaultdict(set)
        for process in found:
            hosts_of_pids[process.pid].update(filter(None, [process.host]))
        merged: list[Process] = []
        by_pid: dict[object, dict[Process, None]] = defaultdict(dict)
        # The best known come first, and take in the others.
        for process in sorted(found, key=lambda it: (not (it.groups and it.started), it.rank is None, not it.pid)):
            same = self.by_rank.get(process.rank) if process.rank is not None else None
            if same and process.started and same.started and process.host != same.host:
                same = None
            # A pid that containers repeat tells a process only together with its host.
            is_unique = len(hosts_of_pids[process.pid]) < 2 and (process.pid or 0) > LOW_PIDS
            if not same and process.pid and (is_unique or process.host):
                alike = [it for it in by_pid[process.pid, is_unique or process.host] if _agree(process, it)]
                same = alike[0] if len(alike) == 1 else None
            if same:
                same.absorb(process)
            else:
                same = process
                merged.append(process)
            by_pid[process.pid, is_unique or same.host][same] = None
            if process.rank is not None:
                self.by_rank.setdefault(process.rank, same)
        return merged

    def _hosts_of_blocks(self) -> tuple[int, dict[int, str]]:
        placed = [(it.rank, it.host) for it in self.processes if it.rank is not None and it.host]
        only_missing = next(iter(self.missing_hosts)) if len(self.missing_hosts) == 1 else None
        is_alone = not any(process.host and process.is_rank for process in self.processes)
        if only_missing and is_alone and max([self.size or 0, *self.by_rank]) <= MAX_RANKS_OF_A_HOST:
            return MAX_RANKS_OF_A_HOST, {0: only_missing}
        counts = Counter(host for __, host in placed)
        local = [process.local_rank + 1 for process in self.processes if process.local_rank is not None]
        width = max([*counts.values(), *local], default=1)
        pairs = {(rank // width, host) for rank, host in placed}
        blocks = dict(pairs)
        if not len(pairs) == len(blocks) == len(counts):
            return width, {}
        empty = set(range((self.size or 0) // width)) - set(blocks)
        return width, {**blocks, empty.pop(): only_missing} if len(empty) == 1 and only_missing else blocks


def _world(processes: Sequence[Process]) -> tuple[set[str], int | None]:
    size = max((own.size for process in processes for own in process.groups.values()), default=0)
    names = Counter(name for process in processes for name, own in process.groups.items() if own.size == size)
    if not names or any((process.rank or 0) >= size for process in processes):
        return set(), None
    most = names.most_common(1)[0][0]
    taken = {process.groups[most].member for process in processes if most in process.groups}
    # Smaller groups of one size, side by side, each have a rank 0.
    apart = (own for process in processes if most not in process.groups for own in process.groups.values())
    has_twins = any(own.size == size and own.member in taken and (own.entered or own.joined) for own in apart)
    return (set(), None) if has_twins else (set(names), size)


def _agree(one: Process, other: Process) -> bool:
    pairs = ((getattr(one, name), getattr(other, name)) for name in ("host", "rank", "physical"))
    return all(first is None or second is None or first == second for first, second in pairs)


def _number_chips(own: Sequence[Process], chips: dict[int | None, int]) -> None:
    """A container counts its chips from 0, so a logic id tells the chip only where the job has all up to it."""
    pairs = [(it.logic, it.physical) for it in own if it.logic is not None and it.physical is not None]
    is_plain = all(logic == physical for logic, physical in pairs)
    # Two records may be of one rank.
    count = max(len({getattr(it, name) for it in own} - {None}) for name in ("rank", "logic", "physical"))
    is_full = bool(own[0].host) and count >= (len(chips) or _FULL_HOST)
    for process in own:
        if process.physical is None and process.logic is not None:
            if is_full and chips:
                process.physical = chips.get(process.logic)
            elif is_plain and (is_full or any(logic > process.logic for logic, __ in pairs)):
                process.physical = process.logic
