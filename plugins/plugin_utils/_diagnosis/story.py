"""Puts a verdict into words."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timezone

from .._fleet.folding import folded
from .._fleet.text import counted, listed, printable
from .attempt.choice import Pick
from .causes import MEANINGS, VICTIM
from .document import Party
from .job.stall import StalledJob
from .processes import LoggedLine, Process
from .reasons.verdict import Accusation, Verdict

_MAX_EVIDENCE = 4
_LEAST_SKEW_SECONDS = 5
_SHOWN = ("operator", "index", "count", "group", "exception", "name", "number", "status", "hca", "peer", "peer_address")


def wall(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")


def name_of(process: Process, is_whole_host: bool = False) -> str:
    place = process.host or process.address
    if place and not is_whole_host and (process.physical is not None or process.hca):
        place += f" {process.hca}" if process.physical is None else f" chip {process.physical}"
    rank = None if process.rank is None or (is_whole_host and place) else f"rank {process.rank}"
    return printable(", ".join(filter(None, (rank, place))) or "a process on an unknown host")


def names_of(processes: Collection[Process]) -> str:
    if len(processes) == 1:
        return name_of(next(iter(processes)))
    hosts = {process.host for process in processes if process.host}
    return counted(len(processes), "rank") + (printable(f" on {folded(hosts, 3)}") if hosts else "")


def _at(job: StalledJob, writer: Process, line: LoggedLine) -> str:
    """Returns the time as the line has it."""
    offset = 0 if line in job.kernel.get(writer.host, ()) else job.offsets.get(writer.host, 0)
    return f" at {wall(line.time + offset)[11:]}" if line.time else ""


def _evidence(job: StalledJob, writer: Process, line: LoggedLine) -> str:
    fields = ", ".join(f"{name.replace('_', ' ')} {line.fields.get(name)}" for name in _SHOWN if name in line.fields)
    place = " ".join(filter(None, (writer.host, line.place))) + _at(job, writer, line)
    return f"{place}: {MEANINGS[line.kind].words}" + (f" ({fields})" if fields else "")


def _why(job: StalledJob, blame: Accusation, failures: Mapping[str, str]) -> str:
    process, meaning = blame.process, MEANINGS[blame.cause]
    why = blame.words or meaning.own_words or meaning.words
    if not blame.words:
        why += f" ({blame.detail})" if blame.detail else ""
        is_own_line = blame.lines and blame.lines[0][1].kind in (blame.cause, "exit") and meaning.role != VICTIM
        why += _at(job, *blame.lines[0]) if is_own_line else ""
    if process.physical is None and process.logic is not None and not blame.is_whole_host:
        why += f", on the job's device {process.logic}"
    return why + (
        ", and its host does not answer" if failures.get(process.host or "", "").startswith("unreach") else ""
    )


def party(job: StalledJob, blame: Accusation, failures: Mapping[str, str]) -> Party:
    process = blame.process
    # The first line of each writer.
    lines = list(dict(reversed(blame.lines[: 8 * _MAX_EVIDENCE])).items())[::-1][:_MAX_EVIDENCE]
    evidence = [_evidence(job, *said) for said in lines]
    evidence += [f"{process.host}: its process {process.pid} has the state {process.state}"] if process.state else []
    evidence += [sign.text for sign in blame.signs[:_MAX_EVIDENCE]]
    return {
        "host": process.host or process.address,
        "device": None if blame.is_whole_host else process.physical,
        "rank": None if blame.is_whole_host and process.host and blame.cause != "host-memory" else process.rank,
        "hca": blame.hca,
        "cause": blame.cause,
        "why": printable(_why(job, blame, failures)),
        "evidence": list(map(printable, evidence)),
    }


def summary(job: StalledJob, verdict: Verdict, waited: int, failures: Mapping[str, str]) -> str:
    names = [name_of(blame.process, blame.is_whole_host) for blame in verdict.culprits or verdict.suspects]
    if not verdict.culprits:
        suspects = f"; {'the suspect is' if len(names) == 1 else 'the suspects are'} {listed(names, 3, ' or ')}"
        return (verdict.words or "the logs cannot tell the culprit") + (suspects if names else "")
    others = counted(waited, "other rank")
    if waited + 1 == job.ranks.size:
        others = "the other rank" if waited == 1 else f"the other {waited} ranks"
    words = f"{listed(names, 3, ' and ')}: {printable(_why(job, verdict.culprits[0], failures))}"
    return words + (f"; {others} only waited" if waited else "")


def notes(job: StalledJob, attempt: Pick) -> Iterator[str]:
    ranks = job.ranks
    if attempt.later:
        yield f"{counted(attempt.later, 'later attempt')} logged no failure. To judge the latest, set diagnose_since"
    if attempt.earlier:
        yield f"The logs also hold {counted(attempt.earlier, 'earlier attempt')}"
    if ranks.unread:
        yield f"Of {ranks.size} ranks, these have no log or only a part of one: {listed(ranks.unread, 8)}"
    if ranks.world and not any(process.local_rank is not None or process.state for process in ranks.all):
        yield "Ranks are numbered as in the largest communicator"
    if wrong := {host: abs(it) for host, it in job.offsets.items() if host and abs(it) >= _LEAST_SKEW_SECONDS}:
        most = round(max(wrong.values()))
        yield f"The clock of {folded(wrong, 4)} differs by up to {most} s, which the timeline corrects"
    if unset := {it.host for it in ranks.all if it.host and it.lines and not job.is_set(it)}:
        yield f"The logs cannot set the clock of {folded(unset, 4)}, so the timeline has its own times"
