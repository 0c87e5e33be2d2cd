"""Ranks and hosts whose own lines name a fault. Such a line beats any number of time-outs."""

from __future__ import annotations

from collections.abc import Iterator

from .causes import CAUSE, MEANINGS
from .document import CONFIGURATION, HARDWARE, JOB, NETWORK, UNKNOWN
from .job import OUTLIVED_SECONDS, SILENCE_SECONDS, StalledJob
from .processes import LoggedLine, Process, times_of
from .verdict import Accusation, Verdict, by_host, certain

_CRASHES = {-4: "SIGILL", -7: "SIGBUS", -8: "SIGFPE", -11: "SIGSEGV"}
_ORDER = list(MEANINGS)
_HOURS, _DAY = 1800, 26 * 3600


def _own_faults(job: StalledJob, process: Process) -> Iterator[Accusation]:
    complaints, end = job.complaints.get(process, []), process.own_exit
    for line in process.lines:
        meaning = MEANINGS[line.kind]
        if meaning.role == CAUSE and job.is_early(process, line) and _counts(process, line, complaints):
            detail = line.fields.get("exception") or line.fields.get("name") or line.fields.get("hca") or ""
            yield Accusation(process, line.kind, [(process, line)], detail, hca=line.fields.get("hca"))
    # Its class may have any name.
    uncaught = [] if complaints or process.said("exception") else process.said("uncaught")
    if uncaught and job.is_early(process, uncaught[0]):
        yield Accusation(process, "exception", [(process, uncaught[0])])
    if end and end.fields["number"] in _CRASHES and not complaints and job.is_early(process, end):
        yield Accusation(process, "crashed", [(process, end)], _CRASHES[end.fields["number"]])


def _counts(process: Process, line: LoggedLine, complaints: list[LoggedLine]) -> bool:
    if line.kind == "exception":
        # A rank that waits in vain raises one too, and a job may catch one.
        return not complaints and bool(process.own_exit or process.said("uncaught"))
    if line.kind == "ai-core" and process.said("collective-kernel"):
        return False
    first = min(times_of(complaints), default=None)
    if first is None or line.time is None:
        return not complaints or MEANINGS[line.kind].kind != JOB or line.kind == "device-memory"
    # What a rank logs after its own wait is its teardown. A job's own fault ends the rank at once.
    return line.time <= first + 1 and (MEANINGS[line.kind].kind != JOB or first - line.time < SILENCE_SECONDS)


def is_timely(job: StalledJob, host: str | None, line: LoggedLine) -> bool:
    """Returns whether the kernel logged it when the job stalled. A container's logs may have another zone."""
    if line.time is None or job.stalled_at is None:
        return False
    late = line.time - job.offsets.get(host, 0) - job.stalled_at
    own = [job.stalled_at, *times_of(it for process in job.ranks.by_host[host] for it in process.said("exit"))]
    is_zone = abs(late) <= _DAY and abs(late - round(late / _HOURS) * _HOURS) <= SILENCE_SECONDS < abs(late) - _HOURS
    is_near = any(-OUTLIVED_SECONDS <= line.time - job.offsets.get(host, 0) - time <= 120 for time in own)
    return is_near or is_zone


def _kernel_faults(job: StalledJob, host: str, own: list[Process]) -> Iterator[Accusation]:
    quiet = [process for process in own if not job.is_alive(process) or process.said("device-lost")]
    facts = job.book.probed.get(host)
    for line in job.kernel.get(host, ()):
        is_near = is_timely(job, host, line)
        killed = [it for it in quiet if it.own_exit and it.own_exit.fields["number"] in (-9, 137)]
        if line.kind == "host-memory":
            named = [it for it in quiet if it.pid == line.fields.get("pid") and not it.was_told_to_end]
            # In a container the pid differs, and the kernel may have taken a loader of the rank.
            failed = [it for it in quiet if it.own_exit or _is_lost(job, it)]
            silent = [it for it in quiet if not it.was_told_to_end] if job.complaints else []
            if victims := named or (killed or failed or silent if is_near else []):
                process = victims[0] if len(victims) == 1 else Process(host)
                yield Accusation(process, line.kind, [(victims[0], line)], is_whole_host=True)
        elif is_near and MEANINGS[line.kind].role == CAUSE:
            chips = facts.chips.items() if facts else ()
            named_chips = [key for key, it in chips if it["bus_id"] == line.fields.get("bus", "")]
            named_chips += [key for key, it in chips if it["logic_id"] == line.fields.get("logic", "")]
            chip = next(iter(named_chips), None if facts else line.fields.get("logic"))
            users = [it for it in own if it.physical == chip] if chip is not None else []
            # Another job's chip, or a part that this job does not need, has not stopped it.
            if users or (quiet and (chip is None or any(it.physical is None for it in quiet))):
                failed = [it for it in quiet if not it.was_told_to_end and chip is None]
                process = (
                    users[0] if users else failed[0] if len(failed) == 1 < len(own) else Process(host, physical=chip)
                )
                if users or any(not it.was_told_to_end for it in quiet):
                    yield Accusation(process, line.kind, [(own[0], line)], is_whole_host=process.physical is None)


def _is_lost(job: StalledJob, process: Process) -> bool:
    return any(beat.subject is process and beat.status == "lost" for beat in job.beats)


def _user_of_port(blames: list[Accusation]) -> Accusation:
    """Each process that has opened an HCA logs its event. Returns that of the rank which sends through it."""

    def uses(blame: Accusation) -> bool:
        settings = blame.process.settings
        return any(name.startswith("route") and settings.get(value) == blame.hca for name, value in settings.items())

    users = list({blame.process: blame for blame in blames if uses(blame)}.values())
    chosen = users[0] if users else blames[0]
    chosen.is_whole_host = len(users) != 1
    return chosen


def own_faults(job: StalledJob) -> Verdict | None:
    found = [blame for process in job.ranks.processes for blame in _own_faults(job, process)]
    found += [it for host, own in list(job.ranks.by_host.items()) if host for it in _kernel_faults(job, host, own)]
    if not found:
        return None
    # One fault makes the next. Where the clocks cannot tell, the graver one has come first.
    times = {
        id(it): it.lines[0][1].time for it in found if job.is_set(it.process) and it.lines[0][1] in it.process.lines
    }
    first = min(filter(None, times.values()), default=0)
    found = [blame for blame in found if (times.get(id(blame)) or first) <= first + 2 * SILENCE_SECONDS]
    cause = min((blame.cause for blame in found), key=_ORDER.index)
    alike = [blame for blame in found if blame.cause == cause]
    return _judged(job, cause, alike)


def _judged(job: StalledJob, cause: str, alike: list[Accusation]) -> Verdict:
    meaning = MEANINGS[cause]
    ports: dict[object, list[Accusation]] = {}
    for blame in alike:
        ports.setdefault((blame.process.host, blame.hca) if blame.hca else blame.process, []).append(blame)
    blames = [_user_of_port(own) if own[0].hca else own[0] for own in ports.values()]
    hosts, read = {it.process.host for it in blames}, {it.host for it in job.ranks.processes if it.host}
    is_common = len(blames) > 1 and (
        2 * len(hosts) > len(read) and len(hosts) > 1 if len(read) > 1 else 2 * len(blames) > len(job.ranks.all)
    )
    if is_common and meaning.kind != HARDWARE:
        words = f"most {'hosts' if len(read) > 1 else 'ranks'} logged the same fault, so no one of them is the culprit"
        detail = f" ({blames[0].detail})" if blames[0].detail else ""
        advice = "Look at the switches that these hosts share" if meaning.kind == NETWORK else meaning.advice
        return Verdict(meaning.kind, words=f"{words}. For each, {meaning.words}{detail}", advice=advice)
    if is_common and len(hosts) > 1:
        return Verdict(
            UNKNOWN, suspects=blames, advice="So many chips seldom fail at once. Run the gate on these hosts"
        )
    if meaning.kind == CONFIGURATION and len(read) == 1 and job.ranks.unread:
        return Verdict(
            meaning.kind, suspects=by_host(blames), advice="See whether the other hosts have logged the same"
        )
    return certain(blames if meaning.kind in (HARDWARE, NETWORK) else by_host(blames))
