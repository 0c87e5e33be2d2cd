"""One host's time without a gap or an overlap, and its outages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .._incidents.spells import ABSENT, DOWN, SERVICE, UNOBSERVED, Rows, Spell


@dataclass
class Downtime:
    """It lasts until the host serves again or leaves, whatever else happens to the host in between."""

    first: Spell
    causes: set[str] = field(default_factory=set)
    end: int | None = None
    # Null unless a run has seen it end.
    repair_seconds: int | None = None


def _gap(before: Spell, after: Spell | None, end: int) -> Spell:
    """A hold stands until a release, and a host stays away until a gate sees it. All else is unknown."""
    lasts = before.state == ABSENT or (before.is_held and (after is None or after.is_held))
    return (before if lasts else before.at(0, UNOBSERVED))._replace(start=before.end, end=end)


def course_of(rows: Rows, now: int) -> list[Spell]:
    """Covers all time up to now. Where a wrong clock has made rows overlap, the one that began first counts."""
    seen = sorted((it for it in map(Spell._make, rows) if it.start < now), key=lambda it: it.start)
    # Until a host first answers, it is taken to have what it has then.
    model = next((it for it in seen if it.generation), Spell(0, 0, UNOBSERVED))
    course = [model.at(0, ABSENT if seen and seen[0].state == ABSENT else UNOBSERVED)]
    for spell in seen:
        if spell.start > course[-1].end:
            course.append(_gap(course[-1], spell, spell.start))
        if spell.end >= course[-1].end:
            whole = spell if spell.generation else model.at(0, spell.state, spell.causes)
            course.append(whole._replace(start=course[-1].end, end=min(spell.end, now)))
    return [*course, _gap(course[-1], None, now)]


def downtimes(course: Sequence[Spell]) -> Iterator[Downtime]:
    present = None
    for before, spell in zip(course, course[1:]):
        if spell.state in DOWN:
            present = present or Downtime(spell)
            present.causes.update(spell.causes)
        elif present and spell.state in (SERVICE, ABSENT):
            is_timed = spell.state == SERVICE and before.state != UNOBSERVED
            present.end, present.repair_seconds = spell.start, spell.start - present.first.start if is_timed else None
            yield present
            present = None
    if present:
        yield present
