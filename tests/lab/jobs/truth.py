"""What really happened, and how an answer compares with it."""

from collections.abc import Sequence
from dataclasses import dataclass

HARDWARE, NETWORK, CONFIGURATION, JOB, UNKNOWN = "hardware", "network", "configuration", "job", "unknown"
# An answer names the culprit first, names nobody, is too wide, or names a rank or chip that did nothing wrong.
RIGHT, SILENT, VAGUE, VICTIM = "right", "nobody named", "too wide", "victim named"


@dataclass(frozen=True)
class Truth:
    # The ranks at fault. With all of the job's, or none, the right answer names nobody.
    ranks: Sequence[int]
    kind: str
    # Whether the logs that remain single the culprit out. `faults.py` has the rule.
    is_decided: bool
    # The classes that are also right, because no line that remains tells them from the true one.
    also: Sequence[str] = ()
    # The host as a whole may be named.
    is_host: bool = False
    # Either end of a link is right, even if the job has no other rank.
    is_pair: bool = False


def has_culprit(attempt, truth):
    return truth.is_pair or 0 < len(truth.ranks) < attempt.job.size


def score(attempt, truth, culprits):
    """Each culprit has a `host`, a physical `device`, a `rank` and an `hca`, any of which may be None."""
    marks = [_mark(attempt, truth, party) for party in culprits]
    if VICTIM in marks:
        return VICTIM
    if not has_culprit(attempt, truth):
        return VAGUE if marks else RIGHT
    return marks[0] if marks else SILENT


def _mark(attempt, truth, party):
    job = attempt.job
    fitting = [
        rank
        for rank in truth.ranks
        if party["host"] in (None, *job.known_as(rank))
        and party["device"] in (None, job.physical(rank))
        and party["rank"] in (None, rank)
        and party["hca"] in (None, f"mlx5_{job.physical(rank)}")
    ]
    if not fitting:
        return VICTIM
    # An answer need be no more exact than the logs are.
    if party["host"] is None:
        return VAGUE if party["rank"] is None or attempt.shows_rank(fitting[0]) else RIGHT
    is_narrow = any(party[key] is not None for key in ("device", "rank", "hca")) or job.per_host == 1
    return RIGHT if is_narrow or truth.is_host or not attempt.shows_device(fitting[0]) else VAGUE
