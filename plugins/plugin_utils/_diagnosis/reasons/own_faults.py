"""Ranks and hosts whose own lines name a fault. Such a line beats any number of time-outs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..causes import CAUSE, MEANINGS
from ..document import CONFIGURATION, HARDWARE, JOB, NETWORK, UNKNOWN
from ..job.stall import SILENCE_SECONDS, StalledJob
from ..processes import LoggedLine, Process, times_of
from .kernel import kernel_faults
from .verdict import Accusation, Verdict, by_host, certain, raised

_CRASHES = {-4: "SIGILL", -7: "SIGBUS", -8: "SIGFPE", -11: "SIGSEGV"}
_GRAVEST_FIRST = list(MEANINGS)
_LAST_MINUTES = 120


def own_faults(job: StalledJob) -> Verdict | None:
    own = [blame for process in job.ranks.processes for blame in _faults_of(job, process)]
    # One fault makes the next. Where the clocks cannot tell, the graver one has come first.
    times = [blame.lines[0][1].time if job.is_set(blame.process) else None for blame in own]
    latest = min(filter(None, times), default=0) + 2 * SILENCE_SECONDS
    found = [*(blame for blame, time in zip(own, times) if (time or 0) <= latest), *kernel_faults(job)]
    if not found:
        return None
    cause = min((blame.cause for blame in found), key=_GRAVEST_FIRST.index)
    return _judged(job, _one_for_each_part([blame for blame in found if blame.cause == cause]))


def _faults_of(job: StalledJob, process: Process) -> Iterator[Accusation]:
    complaints, end = job.complaints.get(process, []), process.own_exit
    for line in process.lines:
        if MEANINGS[line.kind].role == CAUSE and job.is_early(process, line) and _counts(process, line, complaints):
            detail = line.fields.get("exception") or line.fields.get("name") or line.fields.get("hca") or ""
            yield Accusation(process, line.kind, [(process, line)], detail, hca=line.fields.get("hca"))
        # An exception's class may have any name.
        elif line.kind == "uncaught" and not complaints and job.is_early(process, line):
            yield Accusation(process, "exception", [(process, line)])
    if end and end.fields["number"] in _CRASHES and not complaints and job.is_early(process, end):
        yield Accusation(process, "crashed", [(process, end)], _CRASHES[end.fields["number"]])


def _counts(process: Process, line: LoggedLine, complaints: list[LoggedLine]) -> bool:
    if line.kind == "exception":
        # A rank that waits in vain raises one too, and a job may catch one.
        return (
            not complaints
            and line is process.said("exception")[-1]
            and bool(process.own_exit or process.said("uncaught"))
        )
    if line.kind == "ai-core" and process.said("collective-kernel"):
        return False
    is_of_job, first = MEANINGS[line.kind].kind == JOB, min(times_of(complaints), default=None)
    if first is None or line.time is None:
        return not (is_of_job and any(complaint.kind != "aborted" for complaint in complaints))
    # What a rank logs after its own wait is its teardown. One that waits after it lacked memory has outlived that.
    return line.time <= first + 1 and not (line.kind == "device-memory" and first - line.time > SILENCE_SECONDS)


def _one_for_each_part(blames: list[Accusation]) -> list[Accusation]:
    parts: dict[object, list[Accusation]] = defaultdict(list)
    for blame in blames:
        parts[(blame.process.host, blame.hca) if blame.hca else blame.process].append(blame)
    return [_user_of_hca(own) if own[0].hca else max(own, key=lambda it: bool(it.detail)) for own in parts.values()]


def _user_of_hca(blames: list[Accusation]) -> Accusation:
    """Each process that has opened an HCA logs its event. Returns that of the rank which sends through it."""
    users = {blame.process: blame for blame in reversed(blames) if blame.hca in blame.process.hcas_in_use}
    chosen = next(iter(users.values()), blames[0])
    chosen.is_whole_host = len(users) != 1
    return chosen


def _judged(job: StalledJob, blames: list[Accusation]) -> Verdict:
    meaning, detail = MEANINGS[blames[0].cause], f" ({blames[0].detail})" if blames[0].detail else ""
    hosts, read = {blame.process.host for blame in blames}, {it.host for it in job.ranks.processes if it.host}
    # A job on one host has only its ranks to compare.
    noun, sick, total = (
        ("hosts", len(hosts), len(read)) if len(read) > 1 else ("ranks", len(blames), len(job.ranks.all))
    )
    is_everywhere = 2 * sick > total and sick > 1
    if is_everywhere and meaning.kind != HARDWARE:
        words = (
            f"most {noun} logged the same fault, so no one of them is the culprit. For each, {meaning.words}{detail}"
        )
        advice = "Look at the switches that these hosts share" if meaning.kind == NETWORK else meaning.advice
        return Verdict(meaning.kind, words=words, advice=advice)
    if is_everywhere and len(hosts) > 1:
        return Verdict(
            UNKNOWN, suspects=blames, advice="So many chips seldom fail at once. Run the gate on these hosts"
        )
    if meaning.kind == CONFIGURATION and len(read) == 1 and job.ranks.unread:
        return Verdict(meaning.kind, suspects=by_host(blames), advice="See if the other hosts have logged the same")
    if meaning.kind in (HARDWARE, NETWORK):
        return certain(blames)
    # Other ranks' exceptions may be results of the first, in words that we do not know.
    is_one_fault = len(hosts) == 1 or len({blame.detail for blame in blames}) == 1
    return certain(by_host(blames)) if is_one_fault else Verdict(meaning.kind, suspects=by_host(blames))


def last_exception(job: StalledJob) -> Verdict | None:
    """Where no launcher reports an exit, a rank's last words still count, if it said them as the job stalled."""
    last = {
        process: line.time
        for process, line in job.lines_of("exception")
        if line.time and (process.is_rank or process.pid) and not (job.is_alive(process) or process.was_told_to_end)
    }
    timely = [it for it, time in last.items() if job.stalled_at and abs(time - job.stalled_at) <= _LAST_MINUTES]
    return certain([raised(timely[0])]) if len(timely) == 1 and job.complaints else None
