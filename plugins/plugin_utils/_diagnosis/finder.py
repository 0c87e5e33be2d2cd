"""Finds the cause of a dead or hung job."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from datetime import datetime, timezone
from statistics import median_low

from . import course, story
from .addresses import AddressBook
from .attempt.archive import Archive
from .attempt.choice import Pick, pick
from .causes import MEANINGS
from .document import SCHEMA, Diagnosis, JobAttempt, UnreadPlace
from .inquiry import Inquiry
from .job.ranks import Ranks
from .job.stall import StalledJob
from .processes import times_of
from .reasons import calls, differences, own_faults, paths, set_up, standstill, waiting
from .reasons.corroboration import Corroboration
from .reasons.doubt import doubted
from .reasons.graph import WaitGraph
from .reasons.last_resort import last_resort
from .reasons.verdict import MAX_PARTIES, Verdict

_MOMENT_SECONDS = 600


def find_cause(inquiry: Inquiry) -> Diagnosis:
    book = AddressBook(inquiry.hosts, inquiry.inventory)
    archive = Archive(inquiry, book)
    attempt = pick(archive, inquiry.is_one_job)
    told = {process.host for process in attempt.processes}
    missing = [host for host in (*inquiry.failures, *archive.hosts) if host not in told]
    kernel = {host: attempt.kernel_lines(host, lines) for host, lines in archive.kernel.items()}
    job = StalledJob(Ranks(attempt.processes, book, missing), kernel, book)
    graph = WaitGraph(job)
    verdict = next(filter(None, _verdicts(job, graph, archive)))

    ahead = _ahead(job, attempt, archive)
    failed_at = job.stalled_at and job.stalled_at - ahead
    live = [it.started - job.offsets.get(it.host, 0) - ahead for it in job.ranks.all if it.state and it.started]
    verdict = Corroboration(job, inquiry, failed_at, min(live, default=None)).apply(verdict, _job_id(job))
    verdict = doubted(verdict, job, attempt)
    culprits, suspects = verdict.culprits[:MAX_PARTIES], verdict.suspects[:MAX_PARTIES]
    described = _described(job, verdict, failed_at)
    return {
        "schema": SCHEMA,
        "class": verdict.kind,
        "summary": story.summary(job, verdict, described["waited"], inquiry.failures),
        "culprits": [story.party(job, blame, inquiry.failures) for blame in culprits],
        "suspects": [story.party(job, blame, inquiry.failures) for blame in suspects],
        "next": verdict.advice or MEANINGS[(culprits or suspects)[0].cause].advice,
        "attempt": described if job.ranks.processes else None,
        "chain": course.chain(graph, culprits or suspects),
        "timeline": course.timeline(job, culprits, ahead),
        "not_read": list(_not_read(job, inquiry, archive)),
        "notes": list(story.notes(job, attempt)),
    }


def _verdicts(job: StalledJob, graph: WaitGraph, archive: Archive) -> Iterator[Verdict | None]:
    """The lines of reasoning, from the strongest evidence. The first that concludes anything decides."""
    yield own_faults.own_faults(job)
    yield standstill.halted(job)
    yield standstill.dead(job, archive.asked)
    yield own_faults.last_exception(job)
    yield differences.odd_setting(job)
    yield differences.noticed_difference(job)
    yield paths.broken_path(job)
    yield set_up.never_joined(job)
    yield paths.dead_links(job)
    yield standstill.stuck(job)
    yield calls.odd_call(graph)
    yield calls.late_call(graph)
    yield waiting.first_to_abort(graph)
    yield waiting.end_of_chain(graph)
    yield calls.other_communicator(graph)
    yield waiting.no_end(graph)
    yield set_up.late_start(job)
    yield last_resort(job)


def _ahead(job: StalledJob, attempt: Pick, archive: Archive) -> float:
    """Returns how far the job's one clock is ahead of UTC."""
    own = [archive.ahead(host, run) - job.offsets.get(host, 0) for host, run in attempt.runs.items()]
    return median_low(own or [archive.ahead(None, run) for run in attempt.common] or [0])


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def _job_id(job: StalledJob) -> str:
    """Is the same when a job runs again with the same size and root."""
    world = (own for process in job.ranks.all for name, own in process.groups.items() if name in job.ranks.world)
    return _digest(job.ranks.size, next((own.root for own in world if own.root), None))


def _described(job: StalledJob, verdict: Verdict, failed_at: float | None) -> JobAttempt:
    starts = [it.started - job.offsets.get(it.host, 0) for it in job.ranks.all if it.started]
    times = [*starts, *times_of(line for process in job.ranks.processes for line in process.lines)]
    guilty, first = course.accused_ranks(job, verdict.culprits), next((it.process for it in verdict.culprits), None)
    # The id must not change with the hosts that were read.
    own = (first.host, first.pid, first.started) if first and first.started else (failed_at or 0) // _MOMENT_SECONDS
    return {
        "id": f"{_job_id(job)}-{_digest(own)}",
        "start": story.wall(min(times)) if times else None,
        "end": story.wall(max(times)) if times else None,
        "failed_at": datetime.fromtimestamp(int(failed_at), timezone.utc).isoformat() if failed_at else None,
        "hosts": sorted(filter(None, job.ranks.by_host)),
        "ranks": job.ranks.count,
        "waited": sum(process.is_rank and process not in guilty for process in job.complaints),
        "is_running": any(process.state for process in job.ranks.all),
    }


def _not_read(job: StalledJob, inquiry: Inquiry, archive: Archive) -> Iterator[UnreadPlace]:
    yield from (UnreadPlace(host=host, why=why) for host, why in inquiry.failures.items())
    told = {process.host for process in job.ranks.processes}
    any_job = "a job in the given time" if inquiry.since or inquiry.until else "a job"
    for host in (host for host in archive.hosts if host not in told):
        yield {"host": host, "why": f"it has no log of {'this attempt' if archive.runs.get(host) else any_job}"}
    yield from archive.omissions
