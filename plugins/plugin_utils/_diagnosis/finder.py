"""Finds the cause of a dead or hung job."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timezone
from statistics import median_low

from .._fleet.folding import folded
from .._fleet.text import counted, listed
from .addresses import AddressBook
from .archive import Archive
from .attempts import Pick, pick
from .causes import MEANINGS
from .corroboration import Corroboration
from .document import JOB, SCHEMA, UNKNOWN, Diagnosis, JobAttempt, UnreadPlace
from .inquiry import Inquiry
from .job import StalledJob
from .own_faults import own_faults
from .paths import broken_path
from .processes import LoggedLine, times_of
from .ranks import Ranks
from .set_up import dead_links, differing, late_start, never_joined
from .standstill import dead, halted, stuck
from .story import chain, name_of, party, timeline, wall
from .verdict import Accusation, Verdict
from .waiting import WaitGraph, end_of_chain, late_call, no_end, odd_call
from .writers import HostRun

_MAX_PARTIES = 64
_SLACK_SECONDS = 30


def _reasons(graph: WaitGraph, archive: Archive, has_gaps: bool) -> tuple[Callable[[], Verdict | None], ...]:
    """The lines of reasoning, from the strongest evidence. The first that concludes anything decides."""
    job = graph.job
    return (
        lambda: own_faults(job),
        lambda: halted(job),
        lambda: dead(job, archive.ahead),
        lambda: broken_path(job),
        lambda: differing(job),
        lambda: never_joined(job),
        lambda: dead_links(job),
        lambda: stuck(job),
        lambda: odd_call(graph),
        lambda: late_call(graph),
        lambda: end_of_chain(graph, has_gaps),
        lambda: no_end(graph),
        lambda: late_start(job),
        lambda: _last_resort(job),
    )


def _last_resort(job: StalledJob) -> Verdict:
    more = "Give the job's output and its plogs with diagnose_logs"
    for kind in ("transfer", "exception"):
        if found := {
            process: line
            for process, line in job.lines_of(kind)
            if process not in job.complaints or kind != "exception"
        }:
            blames = [
                Accusation(it, kind, [(it, line)], line.fields.get("exception", "")) for it, line in found.items()
            ]
            is_sure = kind == "exception" and len(blames) == 1 and blames[0].process.rank is not None
            if is_sure and not (blames[0].process.state or blames[0].process.was_told_to_end):
                return Verdict(JOB, blames)
            return Verdict(UNKNOWN, suspects=blames, advice=more)
    if any(beat.status == "inconsistent" for beat in job.beats):
        return Verdict(JOB, words="its ranks called different collectives", advice=MEANINGS["mismatch"].advice)
    if job.complaints:
        quiet = [Accusation(process, "silent") for process in job.ranks.all if process not in job.complaints]
        return Verdict(UNKNOWN, [], quiet, "its ranks only tell that another one failed", more)
    if job.lines_of("cancelled"):
        return Verdict(
            JOB, words="it was ended from outside, and no rank logged a fault", advice=MEANINGS["cancelled"].advice
        )
    if live := [process for process in job.ranks.all if process.state]:
        advice = "If it hangs, run this again after 20 minutes: HCCL's heartbeat then names a rank that stands still"
        return Verdict(
            UNKNOWN, words=f"{counted(len(live), 'rank')} run, and none is stopped or has logged a fault", advice=advice
        )
    return Verdict(UNKNOWN, words="the logs show no failure", advice=more)


def _ahead(inquiry: Inquiry, archive: Archive, host: str | None, run: HostRun) -> float:
    """Returns how far a run's times are ahead of UTC."""
    entries = ((name, own.entered) for process in run.processes for name, own in process.groups.items())
    for name, entered in () if host in archive.ahead else entries:
        # The root's name for a communicator ends in its time, in microseconds since 1970.
        if entered and len(stamp := name.rpartition("_")[2]) == 16 and stamp.isdigit():
            return round((entered - int(stamp) / 1e6) / 900) * 900
    return archive.ahead.get(host, inquiry.zone) + run.zone


def _in_time(inquiry: Inquiry, archive: Archive, host: str | None, runs: list[HostRun]) -> list[HostRun]:
    since, until = (inquiry.since or 0) - _SLACK_SECONDS, (inquiry.until or math.inf) + _SLACK_SECONDS

    def counts(run: HostRun) -> bool:
        ahead = _ahead(inquiry, archive, host, run)
        # A rank that has logged nothing since its start may have run for any time.
        has_ended = (run.has_failed or run is not runs[-1]) and not any(process.state for process in run.processes)
        is_before = has_ended and (run.last or math.inf) - ahead < since
        return not is_before and (run.start or run.failed_at or 0) - ahead <= until

    return list(filter(counts, runs)) if inquiry.since or inquiry.until else runs


def _kernel_lines(archive: Archive, choice: Pick) -> dict[str | None, list[LoggedLine]]:
    """Returns those of the attempt, in the zone of its other logs."""
    found = {}
    for host, lines in archive.kernel.items():
        zone = choice.runs[host].zone if host in choice.runs else 0
        since, until = choice.bounds.get(host or "", (0, math.inf))
        moved = (line._replace(time=line.time and line.time + zone) for line in lines)
        found[host] = [line for line in moved if line.time is None or since <= line.time < until]
    return found


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def _attempt_id(job: StalledJob, verdict: Verdict) -> str:
    """Its first half tells jobs apart. Neither half changes with the hosts that were read."""
    roots = (
        own.root for it in job.ranks.all for name, own in it.groups.items() if name in job.ranks.world and own.root
    )
    first = verdict.culprits[0].process if verdict.culprits else None
    own = (first.host, first.pid, first.started) if first and first.pid else (job.stalled_at or 0) // 600
    return f"{_digest(job.ranks.size, next(roots, None))}-{_digest(own)}"


def _not_read(inquiry: Inquiry, archive: Archive, job: StalledJob) -> Iterator[UnreadPlace]:
    yield from (UnreadPlace(host=host, why=why) for host, why in inquiry.failures.items())
    told = {process.host for process in job.ranks.processes}
    for host in (host for host in archive.hosts if host not in told):
        yield {"host": host, "why": f"it has no log of {'this attempt' if archive.runs.get(host) else 'a job'}"}
    yield from archive.omissions


def _notes(choice: Pick, job: StalledJob) -> Iterator[str]:
    ranks = job.ranks
    if choice.later:
        yield f"{counted(choice.later, 'later attempt')} logged no failure. To judge the latest, set diagnose_since"
    if choice.earlier:
        yield f"The logs also hold {counted(choice.earlier, 'earlier attempt')}"
    if ranks.unread:
        yield f"No log tells of rank {listed(ranks.unread, 8)}, of {ranks.size}"
    if ranks.world and not any(it.local_rank is not None or it.state for it in ranks.all):
        yield "Ranks are numbered as in the largest communicator"
    if wrong := [host for host, offset in job.offsets.items() if host and abs(offset) >= 5]:
        most = round(max(map(abs, job.offsets.values())))
        yield f"The clock of {folded(wrong, 4)} differs by up to {most} s, which the timeline corrects"
    if unset := [host for host, own in ranks.by_host.items() if host and not job.is_set(own[0])]:
        yield f"The logs cannot set the clock of {folded(unset, 4)}, so the timeline has its own times"


def _summary(verdict: Verdict, job: StalledJob, waited: int, failures: Mapping[str, str]) -> str:
    def named(blame: Accusation) -> str:
        return name_of(blame.process, blame.is_whole_host)

    if not verdict.culprits:
        words = verdict.words or "the logs cannot tell the culprit"
        return words + (f"; suspect {listed(map(named, verdict.suspects), 3, '; ')}" if verdict.suspects else "")
    first = verdict.culprits[0]
    words = f"{listed(map(named, verdict.culprits), 3, ' and ')}: {party(job, first)['why']}"
    words += ", and the host does not answer" if first.process.host in failures and first.cause == "lost" else ""
    others = "the other" if waited + 1 == job.ranks.size else ""
    return words + (
        f"; {others} {counted(waited, 'rank' if others else 'other rank')} only waited".replace("  ", " ")
        if waited
        else ""
    )


def find_cause(inquiry: Inquiry) -> Diagnosis:
    book = AddressBook(inquiry.hosts, inquiry.inventory)
    archive = Archive(inquiry.accounts, book)
    runs = {host: _in_time(inquiry, archive, host, own) for host, own in archive.runs.items()}
    common = [_in_time(inquiry, archive, None, own) for own in archive.common]
    choice = pick(runs, common, archive.ahead, inquiry.is_one_job)
    found = [process for run in (*choice.runs.values(), *choice.common) for process in run.processes]
    wrote = {process.host for process in found}
    missing = [host for host in (*inquiry.failures, *archive.hosts) if host not in wrote]
    job = StalledJob(Ranks(found, book, missing), _kernel_lines(archive, choice), book)
    graph = WaitGraph(job)
    has_gaps = bool(job.ranks.unread if job.ranks.size else missing)
    verdict = next(filter(None, (reason() for reason in _reasons(graph, archive, has_gaps))))

    clocks = [job.offsets.get(host, 0) - _ahead(inquiry, archive, host, run) for host, run in choice.runs.items()]
    clocks = clocks or [-_ahead(inquiry, archive, None, run) for run in choice.common]
    starts = [it.started - job.offsets.get(it.host, 0) for it in job.ranks.all if it.started]
    times = [*starts, *times_of(line for process in job.ranks.processes for line in process.lines)]
    failed_at = job.stalled_at and job.stalled_at + median_low(clocks)
    is_running = any(process.state for process in job.ranks.all)
    began = min(starts) + median_low(clocks) if starts and is_running else None
    attempt_id = _attempt_id(job, verdict)
    verdict = Corroboration(job, inquiry, (failed_at or began, failed_at)).apply(verdict, attempt_id)

    guilty, hosts = (
        {it.process for it in verdict.culprits},
        {it.process.host for it in verdict.culprits if it.is_whole_host},
    )
    waited = sum(it.is_rank and it not in guilty and it.host not in hosts for it in job.complaints)
    attempt: JobAttempt = {
        "id": attempt_id,
        "start": wall(min(times)) if times else None,
        "end": wall(max(times)) if times else None,
        "failed_at": datetime.fromtimestamp(int(failed_at), timezone.utc).isoformat() if failed_at else None,
        "hosts": sorted(filter(None, job.ranks.by_host)),
        "ranks": max(job.ranks.size or 0, len(job.ranks.all)),
        "waited": waited,
        "is_running": is_running,
    }
    named = (verdict.culprits or verdict.suspects)[:_MAX_PARTIES]
    return {
        "schema": SCHEMA,
        "class": verdict.kind,
        "summary": _summary(verdict, job, waited, inquiry.failures),
        "culprits": [party(job, blame) for blame in verdict.culprits[:_MAX_PARTIES]],
        "suspects": [party(job, blame) for blame in verdict.suspects[:_MAX_PARTIES]],
        "next": verdict.advice or MEANINGS[named[0].cause].advice,
        "attempt": attempt if found else None,
        "chain": chain(graph, named),
        "timeline": timeline(job, verdict.culprits[:_MAX_PARTIES]),
        "not_read": list(_not_read(inquiry, archive, job)),
        "notes": list(_notes(choice, job)),
    }
