"""What a host's kernel has logged, where that has hit a rank of the job."""

from __future__ import annotations

from collections.abc import Iterator

from ..causes import CAUSE, MEANINGS
from ..job.stall import OUTLIVED_SECONDS, SILENCE_SECONDS, StalledJob
from ..processes import LoggedLine, Process, times_of
from .verdict import Accusation

_ZONE_STEP, _MOST_ZONE = 1800, 26 * 3600
_AFTER_SECONDS = 120


def is_timely(job: StalledJob, host: str | None, line: LoggedLine) -> bool:
    """Returns whether the kernel logged it as the job stalled, or as a rank of that host ended."""
    if line.time is None or job.stalled_at is None:
        return False
    exits = times_of(it for process in job.ranks.by_host.get(host, ()) for it in process.said("exit"))
    time = line.time - job.offsets.get(host, 0)
    return any(-OUTLIVED_SECONDS <= time - then <= _AFTER_SECONDS for then in (job.stalled_at, *exits))


def kernel_faults(job: StalledJob) -> Iterator[Accusation]:
    for host, own in job.ranks.by_host.items():
        for line in job.kernel.get(host, ()):
            quiet = [it for it in own if not (job.is_alive(it) or it.was_told_to_end) or it.said("device-lost")]
            if line.kind == "host-memory":
                yield from _out_of_memory(job, host, quiet, line)
            elif MEANINGS[line.kind].role == CAUSE and is_timely(job, host, line):
                yield from _broken_part(job, host, quiet, line)


def _out_of_memory(job: StalledJob, host: str | None, quiet: list[Process], line: LoggedLine) -> Iterator[Accusation]:
    victims = [process for process in quiet if process.pid == line.fields.get("pid")]
    # In a container the pid differs, and the kernel may have taken a loader of the rank.
    is_near = is_timely(job, host, line)
    if not victims and (is_near or _is_a_zone_apart(job, host, line)):
        lost = {beat.subject for beat in job.beats if beat.status == "lost"}
        killed = [process for process in quiet if process.was_killed]
        failed = [process for process in quiet if process.own_exit or process in lost]
        victims = killed or failed or (quiet if is_near and job.complaints else [])
    if victims:
        process = victims[0] if len(victims) == 1 else Process(host)
        yield Accusation(process, line.kind, [(victims[0], line)], is_whole_host=True)


def _is_a_zone_apart(job: StalledJob, host: str | None, line: LoggedLine) -> bool:
    """Collected logs do not tell if a container had another zone than its kernel."""
    late = (line.time or 0) - job.offsets.get(host, 0) - (job.stalled_at or 0)
    is_whole = abs(late - round(late / _ZONE_STEP) * _ZONE_STEP) <= SILENCE_SECONDS
    return is_whole and _ZONE_STEP + SILENCE_SECONDS < abs(late) <= _MOST_ZONE


def _broken_part(job: StalledJob, host: str | None, quiet: list[Process], line: LoggedLine) -> Iterator[Accusation]:
    """Another job's chip, or a part that this job does not need, has not stopped it."""
    own, chip = job.ranks.by_host[host], _chip_in(job, host, line)
    users = [process for process in own if chip is not None and process.physical == chip]
    if users:
        yield Accusation(users[0], line.kind, [(users[0], line)])
    elif chip is not None and any(process.physical is None for process in quiet):
        yield Accusation(Process(host, physical=chip), line.kind, [(own[0], line)])
    elif chip is None and quiet:
        is_one = len(quiet) == 1 < len(own)
        yield Accusation(quiet[0], line.kind, [(quiet[0], line)], is_whole_host=not is_one)


def _chip_in(job: StalledJob, host: str | None, line: LoggedLine) -> int | None:
    bus, logic, facts = line.fields.get("bus", ""), line.fields.get("logic", ""), job.book.probed.get(host or "")
    if not facts:
        return line.fields.get("logic")
    return next((key for key, chip in facts.chips.items() if bus == chip["bus_id"] or logic == chip["logic_id"]), None)
