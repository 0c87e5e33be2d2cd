"""What is left to say where no line of reasoning has concluded anything."""

from __future__ import annotations

from ....module_utils._job_logs.account import BLOCKED
from ..._fleet.text import counted
from ..causes import MEANINGS
from ..document import JOB, UNKNOWN
from ..job.stall import StalledJob
from .verdict import Accusation, Verdict, by_host, certain, raised

_MORE_LOGS = "Look for more of the job's logs: its output, and its plogs. If diagnose_since is set, check it"
_LATER = "If it hangs, run this again after 20 minutes: HCCL's heartbeat then names a rank that stands still"


def last_resort(job: StalledJob) -> Verdict:
    live = [process for process in job.ranks.all if process.state]
    if copies := dict(job.lines_of("transfer")):
        return Verdict(UNKNOWN, suspects=[Accusation(it, "transfer", [(it, line)]) for it, line in copies.items()])
    if any(beat.status == "inconsistent" for beat in job.beats):
        return Verdict(JOB, words="its ranks called different collectives", advice=MEANINGS["mismatch"].advice)
    if live and not job.complaints:
        blocked = by_host(Accusation(process, "blocked") for process in live if process.state == BLOCKED)
        words = f"it still runs with {counted(len(live), 'rank')}, and none is stopped or has logged a fault"
        return Verdict(UNKNOWN, [], blocked, words, "" if blocked else _LATER)
    if job.lines_of("cancelled") and not job.complaints:
        return Verdict(JOB, words="it was ended from outside, and logged no fault", advice=MEANINGS["cancelled"].advice)
    quiet = [process for process in job.ranks.processes if process not in job.complaints]
    if blames := [raised(process) for process in quiet if process.said("exception") and not process.was_told_to_end]:
        is_sure = len(blames) == 1 and blames[0].process.rank is not None and job.complaints
        return certain(blames) if is_sure else Verdict(UNKNOWN, suspects=blames, advice=_MORE_LOGS)
    if job.complaints:
        suspects = [Accusation(process, "silent") for process in quiet if process.is_rank]
        return Verdict(UNKNOWN, [], suspects, "its ranks only tell that another one failed", _MORE_LOGS)
    words = "the logs show no failure" if job.ranks.processes else "no line of a job was found"
    return Verdict(UNKNOWN, words=words, advice=_MORE_LOGS)
