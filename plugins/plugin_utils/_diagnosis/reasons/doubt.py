"""Where the starts of the attempts were not logged, the lines that were judged may be of two attempts."""

from __future__ import annotations

from ..attempt.choice import Pick
from ..causes import COLLECTIVE_WAITS
from ..document import HARDWARE, UNKNOWN
from ..job.stall import StalledJob
from .verdict import Accusation, Verdict, by_host

# Each of these ends a job by itself, and no other rank's fault leads to it.
_OWN_ENDS = {"variable": "variable", "ranktable": "ranktable", "port-taken": "port-taken", "arguments": "mismatch"}
_WORDS = "the logs seem to mix several attempts"
_ADVICE = "Set diagnose_since to the start of the attempt, and run this again"


def doubted(verdict: Verdict, job: StalledJob, attempt: Pick) -> Verdict:
    """Makes suspects of the culprits, if they may be those of another attempt."""
    causes, hosts = {it.cause for it in verdict.culprits}, {it.process.host for it in verdict.culprits}
    started = {host for host, run in attempt.runs.items() if run.start}
    rivals = [
        Accusation(process, _OWN_ENDS[line.kind], [(process, line)])
        for process, line in job.lines_of(*_OWN_ENDS)
        if _OWN_ENDS[line.kind] not in causes and not {process.host, *hosts} <= started
    ]
    is_crowded = causes & {"mismatch", "late"} and hosts & attempt.crowded
    # One attempt ends either at its set-up or later.
    has_run = verdict.kind == HARDWARE or job.lines_of(*COLLECTIVE_WAITS)
    has_two_ends = has_run and not hosts & started and job.lines_of("absent", "init-failed", "no-root")
    if verdict.culprits and (rivals or is_crowded or has_two_ends):
        return Verdict(UNKNOWN, [], [*verdict.culprits, *by_host(rivals)], _WORDS, _ADVICE)
    return verdict
