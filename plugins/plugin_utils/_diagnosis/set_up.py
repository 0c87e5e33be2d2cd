"""Jobs that failed while their ranks were finding each other."""

from __future__ import annotations

import ipaddress
from collections.abc import Sequence

from .addresses import canonical
from .causes import COLLECTIVE_WAITS, MEANINGS
from .document import CONFIGURATION, JOB, NETWORK, UNKNOWN
from .job import StalledJob, timeout_of
from .paths import common_end, edges_of
from .processes import LoggedLine, Process
from .verdict import Accusation, Verdict, by_host, certain, minority

_INTERFACE = "HCCL_SOCKET_IFNAME"
# The root lists 8 ranks on a line, and the reader keeps only so many lines.
_MAX_LISTED = 1000


def _odd_ones(values: dict[Process, object], cause: str, lines: Sequence[tuple[Process, LoggedLine]]) -> Verdict | None:
    if len(set(values.values())) < 2:
        return None
    odd = minority(values)
    blames = by_host(Accusation(process, cause, lines[:1]) for process in odd or values)
    return certain(blames) if odd else Verdict(MEANINGS[cause].kind, suspects=blames, advice=MEANINGS[cause].advice)


def differing(job: StalledJob) -> Verdict | None:
    """Whoever notices a difference writes the line, so the minority is at fault, and not the writer."""
    ranks, lines = job.ranks, list(job.lines_of("tls-on", "tls-off", "tls-differs", "link", "pair"))
    if lines or not job.complaints:
        tls: dict[Process, object] = {it: it.settings["tls"] for it in ranks.processes if "tls" in it.settings}
        for line in {id(line.fields): line for __, line in job.lines_of("tls-on", "tls-off")}.values():
            for server, __, chip in (end.partition("/") for end in line.fields["ends"]):
                tls[ranks.at(server, int(chip))] = str(int(line.kind == "tls-on"))
        pods: dict[str, dict[Process, object]] = {}
        for process in (it for it in ranks.processes if "pod" in it.settings):
            pods.setdefault(process.settings["logical pod"], {})[process] = process.settings["pod"]
        verdicts = (_odd_ones(tls, "tls", lines), *(_odd_ones(own, "pod", lines) for own in pods.values()))
        if verdict := next(filter(None, verdicts), None):
            return verdict
    if noticed := list(job.lines_of("arguments")):
        name = next((line.fields["name"] for __, line in noticed if "name" in line.fields), None)
        own: dict[Process, object] = {
            it: line.fields["value"] for it, line in noticed if line.fields.get("name", "") == name
        }
        words, advice = "two ranks called a collective with other arguments", MEANINGS["mismatch"].advice
        ends = [*dict.fromkeys(it for it, __ in noticed), *(edge.target for edge in edges_of(job, "link"))]
        suspects = [Accusation(process, "mismatch", noticed[:1]) for process in dict.fromkeys(ends)]
        return _odd_ones(own, "mismatch", noticed) or Verdict(JOB, [], suspects, words, advice)
    if told := [line.kind for __, line in job.lines_of("tls-on", "tls-off", "tls-differs", "versions")]:
        return Verdict(CONFIGURATION, words=f"its ranks {MEANINGS[told[0]].words}", advice=MEANINGS["tls"].advice)
    return None


def _pending_group(process: Process) -> str | None:
    """Returns the communicator that it entered last."""
    return max(process.groups, key=lambda name: process.groups[name].entered or 0, default=None)


def absentees(job: StalledJob) -> dict[Process, tuple[Process, LoggedLine]]:
    """Returns the ranks that the root has missed, each with a line that says so."""
    found: dict[Process | None, tuple[Process, LoggedLine]] = {}
    for (__, group), (process, line) in {
        (id(it.fields), _pending_group(who)): (who, it) for who, it in job.lines_of("absent")
    }.items():
        found.update({job.ranks.of_member(group, member): (process, line) for member in line.fields["members"]})
    for process in () if found else {process for process, __ in job.lines_of("present")}:
        group, lines = _pending_group(process), process.said("present")
        present = {member for line in lines for member in line.fields["members"]}
        size = process.groups[group].size if group is not None else max(present) + 1
        missing = set(range(size)) - present if len(present) < _MAX_LISTED else ()
        found.update({job.ranks.of_member(group, member): (process, lines[0]) for member in sorted(missing)})
    return {process: said for process, said in found.items() if process}


def _network(process: Process) -> object:
    address = canonical(process.server)
    return address and ipaddress.ip_network(f"{address}/{48 if ':' in address else 16}", strict=False)


def _has_other_interface(process: Process, others: Sequence[Process]) -> bool:
    def differs(own: object, values: set[object]) -> bool:
        return own is not None and bool(values - {None}) and own not in values

    is_unset = process.settings.get(_INTERFACE) == "EmptyString"
    named = differs(process.settings.get(_INTERFACE), {other.settings.get(_INTERFACE) for other in others})
    elsewhere = differs(_network(process), {_network(other) for other in others})
    return (named and is_unset) or (len({other.host for other in others}) > 1 and (named or elsewhere))


def _is_late(process: Process, others: Sequence[Process]) -> bool:
    """No clock can be set before the first communicator stands, so this trusts only a delay of minutes."""
    group = _pending_group(process) or ""
    own, *rest = (it.groups[group].entered if group in it.groups else None for it in (process, *others))
    delay = (own or 0) - max(filter(None, rest), default=float("inf"))
    return timeout_of(process, "HCCL_CONNECT_TIMEOUT") < delay < 1500


def never_joined(job: StalledJob) -> Verdict | None:
    missed = {**{process: (process, line) for process, line in job.lines_of("no-root")}, **absentees(job)}
    # One that waits elsewhere is only a link in the chain.
    if not missed or any(process.said(*COLLECTIVE_WAITS, "link") for process in missed):
        return None
    others = [process for process in job.ranks.all if process not in missed]
    hosts, other_hosts = {it.host for it in missed}, {it.host for it in others}
    first = next(iter(missed))
    is_cut_off = all(process.said("no-root") or process.was_told_to_end for process in missed) and bool(first.groups)
    if _has_other_interface(first, others):
        cause = "interface"
    elif _is_late(first, others):
        cause = "late"
    else:
        cause = "no-root" if any(it.said("no-root") for it in missed) else "silent" if first.is_read else "unread"
    blames = by_host(Accusation(process, cause, [said]) for process, said in missed.items())
    if cause in ("no-root", "unread") and len(other_hosts) == 1 and not hosts & other_hosts and others[0].groups:
        # No other host has reached the root, so the root's own host may be at fault.
        root = Accusation(others[0], "no-root", [missed[first]], words="no other host could reach the root rank on it")
        root.is_whole_host = True
        if _has_other_interface(others[0], list(missed)):
            return certain([root], CONFIGURATION)
        return Verdict(UNKNOWN, suspects=[root, *blames[: len(blames) == 1]], advice=MEANINGS["no-root"].advice)
    if cause == "unread" and len(blames) == 1:
        blames[0].words = "it never joined the communicator"
    has_witness = bool(others) or not first.said("no-root")
    is_sure = has_witness and (len(blames) == 1 or (is_cut_off and 2 * len(missed) < len(job.ranks.all)))
    return certain(blames) if is_sure else Verdict(UNKNOWN, suspects=blames)


def late_start(job: StalledJob) -> Verdict | None:
    """A job that was ended before any rank gave up has only the lines of their starts."""
    for own in job.ranks.by_host.values():
        latest = max(own, key=lambda process: process.started or 0)
        has_joined = any(group.joined for process in own for group in process.groups.values())
        if not has_joined and _is_late(latest, [process for process in own if process is not latest]):
            return certain([Accusation(latest, "late")])
    return None


def dead_links(job: StalledJob) -> Verdict | None:
    """Two ranks that each try to connect to the other are both alive, so the fault is between them."""
    edges = edges_of(job, "link", "pair")
    tried = {edge[:2] for edge in edges}
    mutual = [edge for edge in edges if (edge.target, edge.source) in tried]
    if not mutual:
        return None
    verdict = common_end(job, mutual)
    ends = {end for edge in mutual for end in edge[:2]}
    if len(ends) == 2:
        wider = common_end(
            job, [edge for edge in edges if edge.source in ends and edge.target not in job.complaints] + mutual
        )
        if wider.culprits and wider.culprits[0].process in ends:
            return wider
        if not job.ranks.unread and len({end.host for end in ends}) == 2:
            return certain(verdict.suspects or verdict.culprits, NETWORK)
    return verdict
