"""Finds the rank that a line names by its number, its chip or its address. For one without logs it makes a record."""

from __future__ import annotations

from ..addresses import AddressBook, canonical
from ..processes import LoggedLine, Process
from .ranks import Ranks


class References:
    def __init__(self, ranks: Ranks, book: AddressBook) -> None:
        self._ranks, self._book = ranks, book
        self._servers = {it.server: it.host for it in ranks.processes if it.server and it.host}
        self._by_address = {canonical(it.address) or it.address: it for it in ranks.all if it.address}
        self._unread: dict[object, Process] = {}
        self._is_renumbered = any(it.logic != it.physical for it in ranks.all if None not in (it.logic, it.physical))
        # An address that nothing explains is that of the only host without one, if the job has no further hosts.
        hosts = {*ranks.by_host, *ranks.missing_hosts}
        nameless = hosts - set(self._servers.values())
        has_all = None not in hosts and ranks.size == ranks.width * len(hosts)
        self._nameless = list(nameless) if len(nameless) == 1 and has_all else []

    def of_rank(self, rank: int) -> Process:
        unread = Process(self._ranks.host_of(rank), rank=rank, is_read=False)
        return self._ranks.by_rank.get(rank) or self._unread.setdefault(rank, unread)

    def of_member(self, group: str | None, member: int) -> Process | None:
        ranks = self._ranks
        is_global = group in ranks.world or (group is None and not ranks.members)
        return ranks.members.get(group or "", {}).get(member) or (self.of_rank(member) if is_global else None)

    def at(self, server: str | None, physical: int | None, address: str | None = None) -> Process:
        if known := self._with_address(address):
            return known
        host, hca = self._host_at(server), None
        if len(chips := self._book.npus_at(address)) == 1:
            ((host, physical),) = chips
        elif owner := self._book.hca_at(address):
            host, hca = owner
        own = self._ranks.by_host.get(host, ()) if host and physical is not None else ()
        fitting = [it for it in own if it.physical == physical]
        if not (fitting or self._is_renumbered):
            fitting = [it for it in own if it.physical is None and physical in (it.logic, it.local_rank)]
        if fitting:
            fitting[0].physical = physical
            return fitting[0]
        unread = Process(host, physical=physical, server=server, address=address, hca=hca, is_read=False)
        return self._unread.setdefault((host, address if physical is None else physical), unread)

    def _with_address(self, address: str | None) -> Process | None:
        return self._by_address.get(canonical(address) or address or "")

    def _host_at(self, server: str | None) -> str | None:
        if server and server not in self._servers:
            self._servers[server] = self._book.host(server) or (self._nameless and self._nameless.pop()) or server
        return self._servers.get(server or "")

    def peer_in(self, process: Process, line: LoggedLine) -> Process | None:
        """Returns the other end that a line names."""
        fields, neighbours = line.fields, self._ranks.by_host.get(process.host, ())
        address, server, physical = fields.get("peer_address"), fields.get("peer_server"), fields.get("peer_physical")
        # Each host has the same inner addresses.
        if address and (inner := [it for it in neighbours if it.inner_address == address]):
            return inner[0]
        if physical is not None and not (server or address):
            own = (it for it in neighbours if it.physical == physical)
            return next(own, None) or self.at(process.server or process.host, physical)
        if "peer" in fields and physical is None and not (self._with_address(address) or self._book.npus_at(address)):
            if line.kind != "link":
                return None if line.is_local else self.of_member(process.group_in(line), fields["peer"])
            # A link's line does not name its communicator.
            if fields.get("member") == process.rank and fields["peer"] < self._ranks.count:
                return self.of_rank(fields["peer"])
        return self.at(server, physical, address) if server or address else None
