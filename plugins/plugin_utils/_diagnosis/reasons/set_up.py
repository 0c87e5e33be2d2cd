"""Ranks that never joined a communicator."""

from __future__ import annotations

import ipaddress
import math
from collections.abc import Sequence

from ..addresses import canonical
from ..causes import COLLECTIVE_WAITS, MEANINGS
from ..document import CONFIGURATION, UNKNOWN
from ..job.stall import CONNECT_TIMEOUT, StalledJob, timeout_of
from ..processes import Process, Said
from .verdict import Accusation, Verdict, by_host, certain

_INTERFACE, _UNSET = "HCCL_SOCKET_IFNAME", "EmptyString"
# The root lists 8 ranks on a line, and the reader keeps only so many lines.
_MAX_LISTED = 1000
# No clock can be set before the first communicator stands, so a longer delay may be another zone.
_MOST_LATE_SECONDS = 1500


def absentees(job: StalledJob) -> dict[Process, Said]:
    """Returns the ranks that a root has missed, each with a line that says so."""
    distinct = {(id(line.fields), process.pending_group): (process, line) for process, line in job.lines_of("absent")}
    lists = [(said, said[1].fields["members"]) for said in distinct.values()]
    for root in () if lists else dict(job.lines_of("present")):
        group, lines = root.pending_group, root.said("present")
        present = {member for line in lines for member in line.fields["members"]}
        size = max(present) + 1 if group is None else root.groups[group].size
        lists.append(((root, lines[0]), sorted(set(range(size)) - present) if len(present) < _MAX_LISTED else []))
    found = {job.references.of_member(said[0].pending_group, it): said for said, members in lists for it in members}
    return {process: said for process, said in found.items() if process}


def never_joined(job: StalledJob) -> Verdict | None:
    cut_off, absent = {said[0]: said for said in job.lines_of("no-root")}, absentees(job)
    # Ranks without a number in their own logs are those that the root has missed.
    is_told_twice = any(process.rank is None for process in cut_off)
    missed = {**cut_off, **{it: said for it, said in absent.items() if it.is_read or not is_told_twice}}
    # One that waits elsewhere is only a link in the chain.
    if not missed or any(process.said(*COLLECTIVE_WAITS, "link") for process in missed):
        return None
    others = [process for process in job.ranks.all if process not in missed]
    cause = _cause(next(iter(missed)), others, bool(cut_off))
    blames = by_host(Accusation(process, cause, [said]) for process, said in missed.items())
    joined_hosts = {process.host for process in others}
    is_root_alone = len(joined_hosts) == 1 and joined_hosts.isdisjoint(process.host for process in missed)
    if is_root_alone and cause in ("no-root", "absent") and others[0].groups:
        return _of_root(others[0], blames)
    are_cut_off = all(it.process.said("no-root") for it in blames) and 2 * len(blames) < len(job.ranks.by_host)
    is_sure = (others or absent) and (len(blames) == 1 or are_cut_off)
    return certain(blames) if is_sure else Verdict(UNKNOWN, suspects=blames)


def _of_root(root: Process, blames: list[Accusation]) -> Verdict:
    """No other host has reached the root, so the root's own host may be at fault."""
    blame = Accusation(root, "no-root", blames[0].lines, is_whole_host=True)
    blame.words = "no other host could reach the root rank on it"
    if _has_other_interface(root, [other.process for other in blames]):
        return certain([blame], CONFIGURATION)
    return Verdict(UNKNOWN, suspects=[blame, *(blames if len(blames) == 1 else ())], advice=MEANINGS["no-root"].advice)


def _cause(process: Process, others: Sequence[Process], is_cut_off: bool) -> str:
    if _has_other_interface(process, others):
        return "interface"
    if _is_late(process, others):
        return "late"
    return "no-root" if is_cut_off else "silent" if process.is_read else "absent"


def _has_other_interface(process: Process, others: Sequence[Process]) -> bool:
    """Against only one other host, it must also be the one that has left the choice to HCCL."""

    def differs(own: object, values: set[object]) -> bool:
        return own is not None and bool(values - {None}) and own not in values

    setting = process.settings.get(_INTERFACE)
    has_other_name = differs(setting, {other.settings.get(_INTERFACE) for other in others})
    has_other_network = differs(_network(process.server), set(map(_network, {other.server for other in others})))
    is_outvoted = len({other.host for other in others}) > 1 and (has_other_name or has_other_network)
    return is_outvoted or (has_other_name and setting == _UNSET)


def _network(server: str | None) -> object:
    address = canonical(server)
    return address and ipaddress.ip_network(f"{address}/{48 if ':' in address else 16}", strict=False)


def _is_late(process: Process, others: Sequence[Process]) -> bool:
    group = process.pending_group or ""
    own, *rest = (it.groups[group].entered if group in it.groups else None for it in (process, *others))
    delay = (own or 0) - max(filter(None, rest), default=math.inf)
    return timeout_of(process, CONNECT_TIMEOUT) < delay < _MOST_LATE_SECONDS


def late_start(job: StalledJob) -> Verdict | None:
    """A job that was ended before any rank gave up has only the lines of their starts."""
    for own in job.ranks.by_host.values():
        latest = max(own, key=lambda process: process.started or 0)
        has_joined = any(group.joined for process in own for group in process.groups.values())
        if not has_joined and _is_late(latest, [process for process in own if process is not latest]):
            return certain([Accusation(latest, "late")])
    return None
