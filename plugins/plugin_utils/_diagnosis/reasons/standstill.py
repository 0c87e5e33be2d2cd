"""Ranks that have died or stand still, without a word of why."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from ....module_utils._job_logs.account import IN_DRIVER, STOPPED, ZOMBIE
from ..causes import COLLECTIVE_WAITS
from ..document import JOB, UNKNOWN
from ..job.stall import SILENCE_SECONDS, StalledJob
from ..processes import Process
from .verdict import Accusation, Verdict, certain, one_host, raised

_CAUSES = {STOPPED: "stopped", ZOMBIE: "gone", IN_DRIVER: "in-driver"}
# A launcher ends a dead rank's neighbours within this time. What is lost later is a result.
_FIRST_SECONDS = 20
_FEW_HOSTS = 2


def _few(job: StalledJob, blames: list[Accusation], kind: str) -> Verdict | None:
    """What most hosts share does not single anyone out."""
    hosts = {blame.process.host or blame.process for blame in blames}
    return one_host(blames, kind) if 0 < len(hosts) <= max(len(job.ranks.by_host) / 2, _FEW_HOSTS) else None


def halted(job: StalledJob) -> Verdict | None:
    """Judges the ranks that still run. Where most are in the driver, that is how they wait."""
    live = [process for process in job.ranks.all if process.state]
    if len(live) > 1 and all(process.state == STOPPED for process in live):
        return Verdict(JOB, words="all its ranks are stopped", advice="Ask the scheduler if it has suspended the job")
    for state, cause in _CAUSES.items():
        found = [Accusation(it, cause) for it in live if it.state == state and it not in job.complaints]
        if found and (2 * len(found) <= len(live) or state == STOPPED):
            return _few(job, found, UNKNOWN)
    return None


def dead(job: StalledJob, watched: Collection[str | None]) -> Verdict | None:
    """`watched` are the hosts whose running ranks are known."""
    blames = list(_exited(job)) or _lost(job) or [Accusation(process, "gone") for process in _gone(job, watched)]
    last_words = [blame.process for blame in blames if _has_just_raised(job, blame.process)]
    return certain([raised(last_words[0])]) if len(last_words) == 1 else _few(job, blames, UNKNOWN)


def _has_just_raised(job: StalledJob, process: Process) -> bool:
    ages = ((job.stalled_at or 0) - (line.time or math.inf) for line in process.said("exception"))
    return not process.was_killed and any(age < 4 * SILENCE_SECONDS for age in ages)


def _exited(job: StalledJob) -> Iterator[Accusation]:
    for process in job.ranks.all:
        end = process.own_exit
        if end and process not in job.complaints and job.is_early(process, end):
            # A watchdog aborts its rank, and the line that says so may be in a log that is missing.
            is_first = job.is_set(process) and (end.time or math.inf) < job.first_complaint(process) - SILENCE_SECONDS
            if process.was_killed or is_first:
                yield Accusation(process, "killed", [(process, end)], f"exit code {end.fields['number']}")


def _lost(job: StalledJob) -> list[Accusation]:
    lost = [beat for beat in job.beats if beat.status == "lost"]
    first = [beat for beat in lost if (beat.line.time or 0) <= (lost[0].line.time or 0) + _FIRST_SECONDS]
    accused = {beat.subject for beat in first}
    if any(map(job.is_alive, accused)):
        return []
    # A rank that is cut off calls its neighbours lost, and nobody else hears that.
    sure = (it for it in reversed(first) if it.informer not in accused and (it.has_spread or it.subject.groups))
    blames = {beat.subject: Accusation(beat.subject, "lost", [(beat.writer, beat.line)]) for beat in sure}
    return [blame for process, blame in blames.items() if not process.was_told_to_end] or list(blames.values())


def _gone(job: StalledJob, watched: Collection[str | None]) -> list[Process]:
    if not any(process.state for process in job.ranks.all):
        return []
    ranks = dict.fromkeys((*job.ranks.all, *map(job.references.of_rank, job.ranks.unread)))
    return [it for it in ranks if it.host in watched and not (it.state or it in job.complaints or it.was_told_to_end)]


def stuck(job: StalledJob) -> Verdict | None:
    """Finds the ranks that are known to be outside the collective in which the others wait."""
    found = {it.subject: (it.writer, it.line) for it in job.beats if it.status == "stuck"}
    for process, line in job.lines_of("lagging"):
        named = (job.references.of_member(process.group_in(line), member) for member in line.fields["members"])
        found.update((other, (process, line)) for other in named if other)
    waited = {line.fields.get("group"): line.fields.get("index", 0) for __, line in job.lines_of("watchdog")}
    behind = (it for it in job.lines_of("enqueued") if it[1].fields["index"] < waited.get(it[1].fields.get("group"), 0))
    found.update((process, (process, line)) for process, line in behind)
    blames = [Accusation(it, "stuck", [said]) for it, said in found.items() if not it.said(*COLLECTIVE_WAITS)]
    # If nobody gave up, and the others have ended in order, it came back in time.
    if not job.complaints and any("destroyed" in it.settings and it not in found for it in job.ranks.all):
        return None
    # An idle server, or a job that saves a checkpoint, has all its ranks outside.
    return _few(job, blames, JOB) if 2 * len(blames) <= max(job.ranks.count, 2) else None
