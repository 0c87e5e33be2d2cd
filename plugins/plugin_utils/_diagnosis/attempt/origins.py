"""Tells which host has written a log. On shared storage, that need not be the one that has read it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ....module_utils._job_logs.account import LogEvent, LogFile
from ..addresses import AddressBook
from ..processes import INIT_KINDS, MAX_RANKS_OF_A_HOST
from .entries import pid_of


def by_origin(reader: str | None, logs: Sequence[LogFile], book: AddressBook) -> dict[str | None, list[LogFile]]:
    """The origin is None where a file may have the lines of any host."""
    plogs = [log for log in logs if pid_of(log) is not None]
    identities = [event for log in plogs for event in log["events"] if event["kind"] in INIT_KINDS]
    own_ranks = {event["member"] for event in identities if "member" in event}
    hosts_of_pids = _hosts_of_pids(reader, plogs, [event for event in identities if "server" in event], book)
    everyone = {host for hosts in hosts_of_pids.values() for host in hosts} or {reader}
    found: dict[str | None, list[LogFile]] = defaultdict(list)
    for log in logs:
        if (pid := pid_of(log)) is None:
            found[None if _is_common(reader, log, own_ranks, book) else reader].append(log)
        elif len(likely := hosts_of_pids.get(pid, everyone)) == 1:
            found[next(iter(likely))].append(log)
        else:
            told = (_host_in(event, book) or event["server"] for event in log["events"] if "server" in event)
            found[next(told, None)].append(log)
    return found


def _hosts_of_pids(
    reader: str | None, plogs: Sequence[LogFile], identities: Sequence[LogEvent], book: AddressBook
) -> dict[int, set[str | None]]:
    """Returns nothing where the plogs are the reader's own."""
    # Its pods may each have an address, but a communicator has each chip of a host once.
    seats = {(it.get("group"), it["physical"], it["server"]) for it in identities if "physical" in it}
    has_twins = len({seat[:2] for seat in seats}) < len(seats)
    hosts: dict[int, set[str | None]] = defaultdict(set)
    if not reader or has_twins or any(log.get("is_shared") for log in plogs):
        # A pod's address is no host's.
        unnamed = reader if len({event["server"] for event in identities}) == 1 else None
        for event in identities:
            hosts[event["pid"]].add(_host_in(event, book) or unnamed or event["server"])
    return hosts


def is_of_slurm(log: LogFile) -> bool:
    return "slurm" in log["path"].rpartition("/")[2]


def _is_common(reader: str | None, log: LogFile, own_ranks: set[int], book: AddressBook) -> bool:
    events = log["events"]
    if not reader or any(_host_in(event, book) not in (None, reader) for event in events):
        return True
    # Slurm writes the output of all hosts on the first.
    if reader not in log["path"].rpartition("/")[2] and is_of_slurm(log):
        return True
    if log.get("is_shared") and reader not in log["path"]:
        return True
    ranks = {event.get("rank", event.get("task")) for event in events} - {None}
    launchers = {event["rank"] - event["local_rank"] for event in events if "rank" in event and "local_rank" in event}
    return len(launchers) > 1 or len(ranks) > min(len(own_ranks) or MAX_RANKS_OF_A_HOST, MAX_RANKS_OF_A_HOST)


def _host_in(event: LogEvent, book: AddressBook) -> str | None:
    chips = book.npus_at(event.get("address"))
    by_chip = next(iter(chips))[0] if len(chips) == 1 else None
    return book.host(event.get("server")) or by_chip or book.host(event.get("host"))
