"""diagnosis.json."""

from __future__ import annotations

from typing import TypedDict

SCHEMA = 1
HARDWARE, NETWORK, CONFIGURATION, JOB, UNKNOWN = "hardware", "network", "configuration", "job", "unknown"


class Party(TypedDict):
    """A culprit or a suspect."""

    # Null where no log says which host had the rank.
    host: str | None
    # The physical id. Null where the whole host is meant, or no log names the device.
    device: int | None
    rank: int | None
    # The host's RDMA device, where that is the faulty part.
    hca: str | None
    # An id of `causes.py`.
    cause: str
    # A clause, such as "its HBM had an uncorrectable error at 15:28:03".
    why: str
    # Each names a file and line, a finding or a reading.
    evidence: list[str]


class JobAttempt(TypedDict):
    """The run of the job that was judged."""

    # The same in each diagnosis of this attempt.
    id: str
    # As the logs have them: ISO 8601 without a zone. Null where no line has a time.
    start: str | None
    end: str | None
    # When the job stalled, in ISO 8601 and UTC.
    failed_at: str | None
    hosts: list[str]
    ranks: int
    # How many of them only waited for others.
    waited: int
    is_running: bool


class WaitStep(TypedDict):
    """A step in the chain of waiting, from the ranks that are furthest from the cause."""

    who: str
    ranks: int
    waits_for: str
    where: str


class Milestone(TypedDict):
    """An entry of the timeline. Like events of many ranks are one entry."""

    # By one host's clock, to which the others are set.
    time: str
    who: str
    ranks: int
    what: str
    # `cause`, `victim` or `note`.
    role: str
    # The file and line of the first.
    place: str


class UnreadPlace(TypedDict):
    host: str
    why: str


Diagnosis = TypedDict(
    "Diagnosis",
    {
        "schema": int,
        "class": str,
        "summary": str,
        # The likeliest first.
        "culprits": list[Party],
        "suspects": list[Party],
        # What to do, or what would decide.
        "next": str,
        # Null where the logs show no failure.
        "attempt": "JobAttempt | None",
        "chain": list[WaitStep],
        "timeline": list[Milestone],
        # Hosts that were not reached or have no logs, and places that were left out.
        "not_read": list[UnreadPlace],
        "notes": list[str],
    },
)
