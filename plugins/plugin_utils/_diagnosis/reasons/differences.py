"""Settings and arguments that differ between ranks. Whoever notices writes the line, so the minority is at fault."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..causes import MEANINGS
from ..document import CONFIGURATION, JOB
from ..job.stall import StalledJob
from ..processes import Process, Said
from .paths import edges_of
from .verdict import Accusation, Verdict, by_host, certain, minority

_OF_TLS = ("tls-on", "tls-off", "tls-differs")


def _odd_ones(values: Mapping[Process, object], cause: str, lines: Sequence[Said]) -> Verdict | None:
    if len(set(values.values())) < 2:
        return None
    odd = minority(values)
    blames = by_host(Accusation(process, cause, lines[:1]) for process in odd or values)
    return certain(blames) if odd else Verdict(MEANINGS[cause].kind, suspects=blames)


def _listed_tls(job: StalledJob) -> Iterator[tuple[Process, str]]:
    """The lists have a server and a number. That is a rank, unless several servers have the same."""
    for process in {id(line.fields): it for it, line in job.lines_of("tls-off")}.values():
        lines = process.said("tls-on", "tls-off")
        ends = {tuple(end.split("/")): line.kind for line in lines for end in line.fields["ends"]}
        are_ranks = len({number for __, number in ends}) == len(ends)
        for (server, number), kind in ends.items():
            rank = job.references.of_member(process.pending_group, int(number)) if are_ranks else None
            rank = rank or job.references.at(server, None if are_ranks else int(number))
            rank.host = rank.host or job.references.at(server, None).host
            yield rank, "1" if kind == "tls-on" else "0"


def odd_setting(job: StalledJob) -> Verdict | None:
    """Such a difference ends a job at its set-up, or never."""
    lines = job.lines_of(*_OF_TLS, "link", "pair")
    if job.complaints and not lines:
        return None
    tls = {process: process.settings["tls"] for process in job.ranks.processes if "tls" in process.settings}
    tls.update(_listed_tls(job))
    pods: dict[str, dict[Process, str]] = defaultdict(dict)
    for process in (process for process in job.ranks.processes if "pod" in process.settings):
        pods[process.settings["logical pod"]][process] = process.settings["pod"]
    verdicts = (_odd_ones(tls, "tls", lines), *(_odd_ones(own, "pod", lines) for own in pods.values()))
    return next(filter(None, verdicts), None)


def noticed_difference(job: StalledJob) -> Verdict | None:
    if noticed := job.lines_of("arguments"):
        name = next((line.fields["name"] for __, line in noticed if "name" in line.fields), "")
        values = {it: line.fields.get("value") for it, line in noticed if line.fields.get("name") == name}
        ends = dict.fromkeys((*(process for process, __ in noticed), *(it.target for it in edges_of(job, "link"))))
        suspects = [Accusation(process, "mismatch", noticed[:1]) for process in ends]
        words = "its ranks called a collective with different arguments"
        return _odd_ones(values, "mismatch", noticed) or Verdict(JOB, suspects=suspects, words=words)
    told = job.lines_of("versions")
    if odd := _odd_ones({it: line.fields["value"] for it, line in told if "value" in line.fields}, "versions", told):
        return odd
    kinds = [line.kind for __, line in job.lines_of(*_OF_TLS, "versions")]
    return (
        Verdict(CONFIGURATION, words=f"its ranks {MEANINGS[kinds[0]].words}", advice=MEANINGS["tls"].advice)
        if kinds
        else None
    )
