"""The ranks of one attempt: one record for each, whichever logs tell of it, and by whatever name."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from .addresses import AddressBook, canonical
from .processes import LoggedLine, Process

# The servers that these jobs use have at least as many chips.
_FULL_HOST = 8
# A container counts its pids from 1.
_LOW_PIDS = 2000


def _world(processes: Sequence[Process]) -> tuple[set[str], int | None]:
    """Returns the communicators that have all ranks, and their size."""
    size = max((own.size for process in processes for own in process.groups.values()), default=0)
    names = Counter(name for process in processes for name, own in process.groups.items() if own.size == size)
    if not names or any((process.rank or 0) >= size for process in processes):
        return set(), None
    most = names.most_common(1)[0][0]
    taken = {process.groups[most].member for process in processes if most in process.groups}
    # Groups of one size, side by side, each have a rank 0.
    apart = (it for it in processes if most not in it.groups and it.groups)
    if any(
        own.size == size and own.member in taken
        for it in apart
        for own in it.groups.values()
        if own.entered or own.joined
    ):
        return set(), None
    return set(names), size


def _agree(one: Process, other: Process) -> bool:
    pairs = ((getattr(one, name), getattr(other, name)) for name in ("host", "rank", "physical"))
    return all(first is None or second is None or first == second for first, second in pairs)


class Ranks:
    def __init__(self, found: Sequence[Process], book: AddressBook, missing_hosts: Collection[str]) -> None:
        """`missing_hosts` belong to the job, but have told nothing."""
        self._book, self._missing_hosts = book, missing_hosts
        self.world, self.size = _world(found)
        self.size = max((int(it.settings["size"]) for it in found if "size" in it.settings), default=self.size)
        self.by_rank: dict[int, Process] = {}
        self.processes = self._merged(found)
        self._blocks = self._hosts_of_blocks()
        self.by_host: dict[str | None, list[Process]] = defaultdict(list)
        self.members: dict[str, dict[int, Process]] = defaultdict(dict)
        self.all = [process for process in self.processes if process.is_rank]
        for process in self.all:
            process.host = process.host or self._host_of(process.rank)
            self.by_host[process.host].append(process)
            for name, own in process.groups.items():
                self.members[name][own.member] = process
        self._number_chips()
        self._servers = {it.server: it.host for it in self.processes if it.server and it.host}
        self._by_address = {canonical(it.address) or it.address: it for it in self.all if it.address}
        self._unknown: dict[object, Process] = {}

    def _merged(self, found: Sequence[Process]) -> list[Process]:
        merged: list[Process] = []
        # In containers each host has the same pids, so those say nothing about a line without a host.
        hosts_of_pids: dict[int | None, set[str | None]] = defaultdict(set)
        for process in found:
            hosts_of_pids[process.pid].update([process.host] if process.host else ())
            if process.rank is None:
                process.rank = next((own.member for name, own in process.groups.items() if name in self.world), None)
        by_pid: dict[object, list[Process]] = defaultdict(list)
        # The best known come first, and take in the others.
        for process in sorted(found, key=lambda it: (not (it.groups and it.started), it.rank is None, not it.pid)):
            same = self.by_rank.get(process.rank) if process.rank is not None else None
            if same and process.started and same.started and process.host != same.host:
                same = None
            is_unique = len(hosts_of_pids[process.pid]) < 2 and (process.pid or 0) > _LOW_PIDS
            alike = by_pid[process.pid, None if is_unique else process.host] if process.pid else []
            fitting = [other for other in alike if _agree(process, other)]
            same = same or (fitting[0] if len(fitting) == 1 and (is_unique or process.host) else None)
            if same:
                same.absorb(process)
            else:
                merged.append(process)
            own = by_pid[process.pid, None if is_unique else (same or process).host]
            own += [] if (same or process) in own else [same or process]
            if process.rank is not None:
                self.by_rank.setdefault(process.rank, same or process)
        return merged

    def _hosts_of_blocks(self) -> tuple[int, dict[int, str]]:
        """Returns how many ranks each host has, and the host of each such block, if the ranks lie in blocks."""
        own = [(it.rank, it.host) for it in self.processes if it.rank is not None and it.host]
        counts = Counter(host for __, host in own)
        local = [it.local_rank + 1 for it in self.processes if it.local_rank is not None]
        width = max([*counts.values(), *local], default=1)
        blocks = {(rank // width, host) for rank, host in own}
        if len(blocks) != len(counts) or len(dict(blocks)) != len(blocks):
            return width, {}
        hosts = dict(blocks)
        if not own and len(self._missing_hosts) == 1 and (self.size or 0) <= 2 * _FULL_HOST:
            return 2 * _FULL_HOST, {0: next(iter(self._missing_hosts))}
        empty = set(range((self.size or 0) // width)) - set(hosts)
        if len(empty) == len(self._missing_hosts) == 1:
            hosts[empty.pop()] = next(iter(self._missing_hosts))
        return width, hosts

    def _host_of(self, rank: int | None) -> str | None:
        width, hosts = self._blocks
        return None if rank is None else hosts.get(rank // width)

    def _number_chips(self) -> None:
        """A container counts its chips from 0, so a logic id tells the chip only where the job has them all."""
        for host, own in self.by_host.items():
            facts = self._book.probed.get(host or "")
            pairs = [(it.logic, it.physical) for it in own if it.logic is not None and it.physical is not None]
            is_plain = all(logic == physical for logic, physical in pairs)
            is_full = len(own) >= (len(facts.chips) if facts else _FULL_HOST)
            chips = {chip["logic_id"]: key for key, chip in facts.chips.items()} if facts and is_full else {}
            for process in own:
                if process.physical is None and process.logic is not None:
                    is_same = is_plain and (is_full or any((logic or 0) > process.logic for logic, __ in pairs))
                    process.physical = chips.get(process.logic, process.logic if is_same else None)

    @property
    def unread(self) -> list[int]:
        """The ranks of which no log tells."""
        return [rank for rank in range(self.size or 0) if rank not in self.by_rank or not self.by_rank[rank].is_read]

    def of_rank(self, rank: int) -> Process:
        known = self.by_rank.get(rank)
        return known or self._unknown.setdefault(rank, Process(self._host_of(rank), rank=rank, is_read=False))

    def of_member(self, group: str | None, member: int) -> Process | None:
        known = self.members.get(group or "", {}).get(member)
        return known or (self.of_rank(member) if group in self.world or (group is None and not self.members) else None)

    def at(self, server: str | None, physical: int | None, address: str | None = None) -> Process:
        """Returns the rank with this chip or this address. For one that no log tells of, it makes a record."""
        if known := self._by_address.get(canonical(address) or address or ""):
            return known
        host, hca = self._host_at(server), None
        if len(chips := self._book.npus_at(address)) == 1:
            ((host, physical),) = chips
        elif owner := self._book.hca_at(address):
            host, hca = owner
        own = self.by_host.get(host, ()) if host and physical is not None else ()
        fitting = [it for it in own if it.physical == physical]
        fitting = fitting or [it for it in own if it.physical is None and physical in (it.logic, it.local_rank)]
        if fitting:
            fitting[0].physical = physical
            return fitting[0]
        unknown = Process(host, physical=physical, server=server, address=address, hca=hca, is_read=False)
        return self._unknown.setdefault((host, address if physical is None else physical), unknown)

    def _host_at(self, server: str | None) -> str | None:
        if server and server not in self._servers:
            nameless = {host for host, own in self.by_host.items() if host and not any(it.server for it in own)}
            candidates = {*nameless, *self._missing_hosts} - set(self._servers.values())
            width = self._blocks[0]
            is_alone = len(candidates) == 1 and (self.size or 0) // width <= len({*self.by_host, *self._missing_hosts})
            self._servers[server] = self._book.host(server) or (candidates.pop() if is_alone else server)
        return self._servers.get(server or "")

    def group_of(self, process: Process, line: LoggedLine) -> str | None:
        """Returns the communicator of a wait. Old lines have it only within their tag."""
        if "group" in line.fields:
            return line.fields["group"]
        told = (it.fields["group"] for it in process.said("operation"))
        tagged = [name for name in process.groups if name and line.fields.get("value", "").startswith(name)]
        only = next(iter(process.groups)) if len(process.groups) == 1 else None
        return next(told, None) or max(tagged, key=len, default=only)

    def peer_in(self, process: Process, line: LoggedLine) -> Process | None:
        """Returns the other end that a line names."""
        fields = line.fields
        address, server, physical = fields.get("peer_address"), fields.get("peer_server"), fields.get("peer_physical")
        if address and (inner := [it for it in self.by_host.get(process.host, ()) if it.inner_address == address]):
            return inner[0]
        if physical is not None and not (server or address):
            own = (it for it in self.by_host.get(process.host, ()) if it.physical == physical)
            return next(own, None) or self.at(process.server or process.host, physical)
        is_known = (canonical(address) or address) in self._by_address or self._book.npus_at(address)
        if "peer" in fields and physical is None and not is_known:
            # A link's line does not name its communicator.
            is_global = line.kind == "link" and fields.get("member") == process.rank
            if is_global and fields["peer"] < (self.size or 0):
                return self.of_rank(fields["peer"])
            if line.kind != "link":
                return None if fields["peer"] >> 31 else self.of_member(self.group_of(process, line), fields["peer"])
        return self.at(server, physical, address) if server or address else None
