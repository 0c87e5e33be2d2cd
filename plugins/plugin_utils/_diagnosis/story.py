"""Puts a verdict into words: the parties, the chain of waiting and the timeline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timezone

from .._fleet.folding import folded
from .._fleet.text import counted, printable
from .causes import CAUSE, MEANINGS, NOTE, VICTIM
from .document import Milestone, Party, WaitStep
from .job import StalledJob
from .paths import edges_of
from .processes import LoggedLine, Process
from .verdict import Accusation
from .waiting import WaitGraph

_MAX_EVIDENCE, _MAX_LINKS, _MAX_MOMENTS = 4, 6, 40
_NEWS = {
    "lost": "its heartbeat was lost",
    "stuck": "the heartbeat called it stuck",
    "cqe": "the heartbeat told of its failed transfer",
    "inconsistent": "the heartbeat told that its calls differ from a peer's",
}
_SHOWN = ("operator", "index", "count", "group", "exception", "name", "number", "status", "hca", "peer", "peer_address")


def wall(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")


def name_of(process: Process, is_whole_host: bool = False) -> str:
    host = process.host or process.address or "an unknown host"
    if is_whole_host:
        return printable(host)
    part = f" chip {process.physical}" if process.physical is not None else f" {process.hca}" if process.hca else ""
    if process.rank is None:
        return printable(host + part)
    return printable(f"rank {process.rank}, {host}{part}" if process.host else f"rank {process.rank}")


def names_of(processes: Collection[Process]) -> str:
    if len(processes) == 1:
        return name_of(next(iter(processes)))
    hosts = {process.host for process in processes if process.host}
    return counted(len(processes), "rank") + (printable(f" on {folded(hosts, 3)}") if hosts else "")


def _own_time(job: StalledJob, writer: Process, line: LoggedLine) -> float | None:
    """Returns the time as the line has it."""
    return line.time and line.time + (0 if line in job.kernel.get(writer.host, ()) else job.offsets.get(writer.host, 0))


def _evidence(job: StalledJob, writer: Process, line: LoggedLine) -> str:
    fields = ", ".join(f"{name.replace('_', ' ')} {line.fields.get(name)}" for name in _SHOWN if name in line.fields)
    time = _own_time(job, writer, line)
    place = f"{writer.host or 'a log'}: {line.place}" + (f" at {wall(time)[11:]}" if time else "")
    return printable(f"{place}: {MEANINGS[line.kind].words}" + (f" ({fields})" if fields else ""))


def party(job: StalledJob, blame: Accusation) -> Party:
    process, why = blame.process, blame.words
    if not why:
        why = MEANINGS[blame.cause].words + (f" ({blame.detail})" if blame.detail else "")
        if (
            blame.lines
            and blame.lines[0][1].kind in (blame.cause, "exit")
            and (time := _own_time(job, *blame.lines[0]))
        ):
            why += f" at {wall(time)[11:]}"
    if process.physical is None and process.logic is not None and not blame.is_whole_host:
        why += f", on the job's device {process.logic}"
    places = {writer: (writer, line) for writer, line in reversed(blame.lines[: 8 * _MAX_EVIDENCE])}
    lines = [_evidence(job, *said) for said in list(places.values())[::-1][:_MAX_EVIDENCE]]
    return {
        "host": process.host or process.address,
        "device": None if blame.is_whole_host else process.physical,
        "rank": process.rank if blame.cause == "host-memory" or not blame.is_whole_host else None,
        "hca": blame.hca,
        "cause": blame.cause,
        "why": printable(why),
        "evidence": [
            *lines,
            *([f"its process is {process.state}"] if process.state else ()),
            *blame.signs[:_MAX_EVIDENCE],
        ],
    }


def _where(job: StalledJob, processes: Sequence[Process]) -> str:
    def words(process: Process) -> str:
        line = max(job.complaints.get(process) or process.lines, key=lambda it: "operator" in it.fields, default=None)
        if line and "operator" in line.fields:
            number, group = line.fields.get("index"), job.ranks.group_of(process, line)
            return (
                line.fields["operator"]
                + (f" {number}" if number is not None else "")
                + (f" of {group}" if group else "")
            )
        return MEANINGS[line.kind].words if line else ""

    return Counter(map(words, processes[:1000])).most_common(1)[0][0]


def chain(graph: WaitGraph, blames: Sequence[Accusation]) -> list[WaitStep]:
    """Goes back from the culprits, or the suspects, through all who wait for them."""
    job = graph.job
    waiters: dict[Process, list[Process]] = defaultdict(list)
    for source, target in (
        *((it, peer) for it, own in graph.peers.items() for peer in own),
        *(it[:2] for it in edges_of(job, "retry")),
    ):
        waiters[target].append(source)
    hosts = {blame.process.host for blame in blames if blame.is_whole_host}
    ends = [*(blame.process for blame in blames), *(it for it in job.ranks.all if it.host in hosts)]
    layers, groups = [list(dict.fromkeys(ends))], dict(graph.waits)
    left = dict.fromkeys(it for it in job.complaints if it.is_rank and it not in set(layers[0][:1000]))
    while layers[-1] and left and len(layers) < _MAX_LINKS:
        found = [waiter for process in layers[-1] for waiter in waiters.get(process, ())]
        names = {name for process in layers[-1] for name in process.groups}
        for group in [
            name for name in groups if name in names or name not in job.ranks.members or name in job.ranks.world
        ]:
            found += [process for process in groups.pop(group) if not graph.peers.get(process)]
        layers.append([process for process in dict.fromkeys(found) if left.pop(process, True) is None])
    layers = list(filter(None, layers))
    steps = [(own, names_of(before)) for before, own in zip(layers, layers[1:])]
    if left:
        steps.append((list(left), names_of(layers[-1]) if layers else "each other, or a rank that no line names"))
    return [
        {"who": names_of(own), "ranks": len(own), "waits_for": end, "where": _where(job, own)}
        for own, end in steps[::-1]
    ]


def _moments(job: StalledJob, blames: Sequence[Accusation]) -> Iterator[tuple[Process, LoggedLine, str, str]]:
    guilty = {blame.process for blame in blames}
    for blame in blames:
        for writer, line in blame.lines:
            if line.time and line in job.kernel.get(writer.host, ()):
                on_time = line._replace(time=line.time - job.offsets.get(writer.host, 0))
                yield blame.process, on_time, MEANINGS[line.kind].words, CAUSE
    for beat in job.beats:
        yield beat.subject, beat.line, _NEWS.get(beat.status, MEANINGS["heartbeat"].words), NOTE
    for process in job.ranks.processes:
        for line in process.lines:
            meaning = MEANINGS[line.kind]
            is_echo = line.kind == "exception" and process in job.complaints
            if line.kind not in ("heartbeat", "enqueued", "operation") and not is_echo:
                words = meaning.words + (f" with code {line.fields['number']}" if line.kind == "exit" else "")
                role = (
                    VICTIM if meaning.role == VICTIM else CAUSE if meaning.role == CAUSE and process in guilty else NOTE
                )
                yield process, line, words, role


def timeline(job: StalledJob, blames: Sequence[Accusation]) -> list[Milestone]:
    alike: dict[object, tuple[float, str, str, str, dict[Process, None]]] = {}
    guilty = {blame.process for blame in blames}
    for process, line, words, role in _moments(job, blames):
        if line.time:
            key = (words, role, process if process in guilty else None)
            first = alike.setdefault(key, (line.time, line.place, words, role, {}))
            first[4][process] = None
            alike[key] = (line.time, line.place, *first[2:]) if line.time < first[0] else first
    return [
        {
            "time": wall(time),
            "who": names_of(own),
            "ranks": len(own),
            "what": words,
            "role": role,
            "place": printable(place),
        }
        for time, place, words, role, own in sorted(alike.values(), key=lambda entry: entry[0])[:_MAX_MOMENTS]
    ]
