"""The parts that diagnoses have named as culprits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from ...module_utils._facts.typed import TypedDict
from .parts import Known, Part, is_replaced

WINDOW = timedelta(days=30)
# A faulty script causes these wherever it runs, so they say nothing about the host.
_OF_THE_JOB = ("exception", "device-memory", "mismatch", "late")
_Any = TypeVar("_Any", bound=Known)


class BlameRecord(TypedDict):
    """A culprit of one attempt, as incidents.json keeps it."""

    attempt: str
    # When the job stalled, and when it was diagnosed, in UTC.
    time: str
    noted: str
    # The diagnosis's class, the culprit's cause, and a line with the job, the rank and the reason.
    kind: str
    cause: str
    story: str
    # A physical id, the name of an HCA, or null for the whole host. The next two are as in `Part`, or empty.
    part: int | str | None
    place: str
    serials: Sequence[str | None]


def part_among(parts: Iterable[_Any], part: int | str | None, is_link: bool) -> _Any | None:
    """Finds a chip, its RoCE port if it has one and `is_link`, or an HCA's port."""
    by_name = {one.name: one for one in parts}
    names = (f"NPU {part} port" if is_link else "", f"NPU {part}", str(part), f"{part}:1")
    return next((by_name[name] for name in names if name in by_name), None)


def followed(
    kept: Iterable[tuple[str, BlameRecord]], parts: Mapping[str, Sequence[Part]]
) -> Mapping[str, list[BlameRecord]]:
    """Returns the blames by host. Each moves with its board, unless several have that serial, and ends with it."""
    found: dict[str, list[BlameRecord]] = defaultdict(list)
    boards = defaultdict(list)
    for name, own in parts.items():
        for part in (it for it in own if it.serials[0]):
            boards[part.serials[0], part.place].append((name, part))
    for name, blame in kept:
        places = boards[next(iter(blame["serials"]), None), blame["place"]]
        owner, now = places[0] if len(places) == 1 else (name, part_among(parts.get(name, ()), blame["part"], False))
        if not (now and is_replaced(now.serials, blame["serials"])):
            found[owner].append({**blame, "part": now.device} if now else blame)
    return found


def recent(blames: Iterable[BlameRecord], now: datetime) -> list[BlameRecord]:
    return [it for it in blames if it["noted"] >= (now - WINDOW).isoformat()]


def killed_jobs(blames: Iterable[BlameRecord], now: datetime) -> list[BlameRecord]:
    """Returns one entry for each job that a host has killed in the 30 days up to its last, the newest first."""
    jobs = {it["attempt"]: it for it in recent(blames, now) if it["cause"] not in _OF_THE_JOB}
    found = sorted(jobs.values(), key=lambda it: it["time"], reverse=True)
    return [it for it in found if it["time"] >= (datetime.fromisoformat(found[0]["time"]) - WINDOW).isoformat()]
