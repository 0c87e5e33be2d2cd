"""Ranks that have died or stand still, without a word of why."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils._job_logs.account import BLOCKED, IN_DRIVER, STOPPED, ZOMBIE
from .causes import COLLECTIVE_WAITS
from .document import JOB, UNKNOWN
from .job import SILENCE_SECONDS, Beat, StalledJob
from .processes import Process
from .verdict import Accusation, Verdict, by_host, certain


def one_host(blames: list[Accusation], job: StalledJob, kind: str = UNKNOWN) -> Verdict | None:
    """Several hosts seldom fail at once by themselves, so those are only suspects, and most hosts not even that."""
    hosts = by_host(blames)
    if len(hosts) == 1:
        return certain(hosts)
    is_few = 2 * len(hosts) <= max(len(job.ranks.by_host), 4)
    return Verdict(kind, suspects=hosts) if hosts and is_few else None


def halted(job: StalledJob) -> Verdict | None:
    """Judges the ranks that still run. Where most have one state, that is how they wait."""
    live = [process for process in job.ranks.all if process.state]
    for state, cause in ((STOPPED, "stopped"), (ZOMBIE, "gone"), (IN_DRIVER, "in-driver"), (BLOCKED, "blocked")):
        found = [process for process in live if process.state == state and process not in job.complaints]
        if found and len(found) == len(live) > 1 and state == STOPPED:
            return Verdict(
                JOB, words="all its ranks are stopped", advice="Ask the scheduler if it has suspended the job"
            )
        if found and (2 * len(found) <= len(live) or state == STOPPED):
            return one_host([Accusation(process, cause) for process in found], job)
    return None


def _first_lost(job: StalledJob) -> list[Beat]:
    lost = [beat for beat in job.beats if beat.status == "lost"]
    first = lost[0].line.time if lost else None
    return [
        beat for beat in lost if not (first and beat.line.time) or beat.line.time <= first + SILENCE_SECONDS * 2 / 3
    ]


def dead(job: StalledJob, watched: Collection[str | None]) -> Verdict | None:
    quiet = [process for process in job.ranks.all if process not in job.complaints]
    exits = [(it, end) for it in quiet if (end := it.own_exit) and job.is_early(it, end)]
    # A watchdog aborts its rank, and the line that says so may be in a log that is missing.
    blames = [
        Accusation(process, "killed", [(process, end)], f"exit code {end.fields['number']}")
        for process, end in exits
        if end.fields["number"] in (-9, 137) or (job.is_set(process) and _is_before_complaints(job, end.time))
    ]
    lost = _first_lost(job)
    accused = {beat.subject for beat in lost}
    silent = {
        beat.subject: Accusation(beat.subject, "lost", [(beat.writer, beat.line)])
        for beat in reversed(lost)
        # A rank that is cut off calls its neighbours lost.
        if not job.is_alive(beat.subject) and beat.informer not in accused and (beat.has_spread or beat.subject.groups)
    }
    if any(job.is_alive(process) for process in accused):
        silent = {}
    blames = blames or [blame for process, blame in silent.items() if not process.was_told_to_end] or [*silent.values()]
    if not blames and any(process.state for process in job.ranks.all):
        blames = [Accusation(process, "gone") for process in _gone(job, watched)]
    raised = [(it.process, line) for it in blames for line in it.process.said("exception")[-1:]]
    if len(raised) == 1:
        return certain([Accusation(raised[0][0], "exception", raised, raised[0][1].fields["exception"])])
    return one_host(blames, job)


def _is_before_complaints(job: StalledJob, time: float | None) -> bool:
    later = (lines[0].time or 0 for lines in job.complaints.values())
    return time is not None and time < min(filter(None, later), default=float("inf")) - SILENCE_SECONDS


def _gone(job: StalledJob, watched: Collection[str | None]) -> list[Process]:
    """Returns the ranks that should run on hosts which were asked."""
    ranks = [*job.ranks.all, *(job.ranks.of_rank(rank) for rank in job.ranks.unread if rank not in job.ranks.by_rank)]
    ended = (it for it in ranks if not it.state and it not in job.complaints and not it.was_told_to_end)
    return [process for process in ended if process.host in watched]


def stuck(job: StalledJob) -> Verdict | None:
    """Finds the ranks that are known to be outside the collective in which the others wait."""
    found = {
        beat.subject: Accusation(beat.subject, "stuck", [(beat.writer, beat.line)])
        for beat in job.beats
        if beat.status == "stuck" and not beat.subject.said(*COLLECTIVE_WAITS)
    }
    for process, line in job.lines_of("lagging"):
        for other in filter(
            None, (job.ranks.of_member(job.ranks.group_of(process, line), it) for it in line.fields["members"])
        ):
            if other not in job.complaints:
                found.setdefault(other, Accusation(other, "stuck", [(process, line)]))
    waited = {line.fields.get("group"): line.fields.get("index", 0) for __, line in job.lines_of("watchdog")}
    for process, line in job.lines_of("enqueued"):
        if line.fields["index"] < waited.get(line.fields.get("group"), 0) and not process.said("watchdog"):
            found.setdefault(process, Accusation(process, "stuck", [(process, line)]))
    # An idle server, or a job that saves a checkpoint, has all its ranks outside.
    if 2 * len(found) > max(job.ranks.size or 0, len(job.ranks.all), 2):
        return None
    return one_host(list(found.values()), job, JOB)
