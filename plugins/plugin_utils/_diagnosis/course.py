"""How the failure spread: the chain of waiting, and the timeline."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._fleet.text import printable
from .causes import CAUSE, MEANINGS, NOTE, VICTIM
from .document import Milestone, WaitStep
from .job.stall import StalledJob
from .processes import Process
from .reasons.graph import WaitGraph
from .reasons.paths import edges_of
from .reasons.verdict import Accusation
from .story import names_of, wall

_MAX_STEPS, _MAX_MILESTONES, _SAMPLE = 5, 40, 1000
_NEWS = {
    "lost": "its heartbeat was lost",
    "stuck": "the heartbeat called it stuck",
    "cqe": "the heartbeat told of its failed transfer",
    "inconsistent": "the heartbeat told that its calls differ from a peer's",
}
_LEFT_OUT = ("heartbeat", "enqueued", "operation", "uncaught", "recv-failed")


def accused_ranks(job: StalledJob, blames: Sequence[Accusation]) -> dict[Process, None]:
    hosts = (blame.process.host for blame in blames if blame.is_whole_host and blame.process.host)
    own = (process for host in hosts for process in job.ranks.by_host.get(host, ()))
    return dict.fromkeys((*own, *(it.process for it in blames if it.process.is_rank or not it.is_whole_host)))


def chain(graph: WaitGraph, blames: Sequence[Accusation]) -> list[WaitStep]:
    """Goes back from the culprits, or the suspects, through all who wait for them."""
    job, accused = graph.job, accused_ranks(graph.job, blames)
    senders: dict[Process, list[Process]] = defaultdict(list)
    for edge in edges_of(job, "retry"):
        senders[edge.target].append(edge.source)
    left = {process: None for process in job.complaints if process.is_rank and process not in accused}
    layers, groups = [list(accused)], dict(graph.waits)
    while layers[-1] and left and len(layers) <= _MAX_STEPS:
        found = [waiter for it in layers[-1] for waiter in (*senders[it], *dict(graph.waiters.get(it, ())))]
        joined = {name for process in layers[-1] for name in process.groups}
        for group in [name for name in groups if name in joined or graph.has_all_ranks(name)]:
            found += [process for process in groups.pop(group) if not graph.peers.get(process)]
        layers.append([process for process in dict.fromkeys(found) if process in left])
        left = dict.fromkeys(left.keys() - set(layers[-1]))
    layers = list(filter(None, layers))
    steps = [(own, names_of(before)) for before, own in zip(layers, layers[1:])]
    steps += (
        [(list(left), names_of(layers[-1]) if layers else "each other, or a rank that no line names")] if left else []
    )
    return [
        WaitStep(who=names_of(own), ranks=len(own), waits_for=end, where=_where(job, own)) for own, end in steps[::-1]
    ]


def _where(job: StalledJob, processes: Sequence[Process]) -> str:
    def words(process: Process) -> str:
        line = max(job.complaints[process], key=lambda line: ("index" in line.fields, "operator" in line.fields))
        if "operator" not in line.fields:
            return MEANINGS[line.kind].words
        number, group = line.fields.get("index"), process.group_in(line)
        return line.fields["operator"] + ("" if number is None else f" {number}") + (f" of {group}" if group else "")

    return max(Counter(map(words, processes[:_SAMPLE])).items(), key=lambda entry: entry[::-1])[0]


class _Happening(NamedTuple):
    time: float | None
    process: Process
    words: str
    role: str
    place: str


def _happenings(job: StalledJob, culprits: Sequence[Accusation], ahead: float) -> Iterator[_Happening]:
    guilty = accused_ranks(job, culprits)
    for blame in culprits:
        if blame.explanation and blame.explanation.since:
            time = blame.explanation.since if blame.explanation.part is not None else blame.explanation.until
            yield _Happening(
                time and time + ahead, blame.process, blame.explanation.text, CAUSE, "the host's own record"
            )
        for writer, line in (it for it in blame.lines[:1] if it[1].time and it[1] in job.kernel.get(it[0].host, ())):
            time = (line.time or 0) - job.offsets.get(writer.host, 0)
            yield _Happening(time, blame.process, MEANINGS[line.kind].words, CAUSE, line.place)
    for beat in job.beats:
        yield _Happening(
            beat.line.time, beat.subject, _NEWS.get(beat.status, "the heartbeat named it"), NOTE, beat.line.place
        )
    for process, line in job.lines_of(*(kind for kind in MEANINGS if kind not in _LEFT_OUT)):
        role, words = MEANINGS[line.kind][:2]
        words += f" with code {line.fields['number']}" if line.kind == "exit" else ""
        # What a waiting rank logs as it ends only looks like a cause.
        if role != CAUSE or process in guilty or process not in job.complaints:
            is_plain = role == (CAUSE if process in guilty else VICTIM)
            yield _Happening(line.time, process, words, role if is_plain else NOTE, line.place)


def timeline(job: StalledJob, culprits: Sequence[Accusation], ahead: float) -> list[Milestone]:
    """Like events of many ranks are one entry. `ahead` is how far the job's clock is ahead of UTC."""
    guilty = {blame.process for blame in culprits}
    alike: dict[object, list[_Happening]] = defaultdict(list)
    for one in _happenings(job, culprits, ahead):
        if one.time:
            alike[one.words, one.role, one.process if one.process in guilty else None].append(one)
    firsts = [(min(own, key=lambda one: one.time or 0), {one.process for one in own}) for own in alike.values()]
    firsts.sort(key=lambda entry: entry[0].time or 0)
    return [
        Milestone(
            time=wall(it.time or 0),
            who=names_of(own),
            ranks=len(own),
            what=it.words,
            role=it.role,
            place=printable(it.place),
        )
        for it, own in firsts[:_MAX_MILESTONES]
    ]
