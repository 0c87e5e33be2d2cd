"""The node check's episodes, by the controller's clock."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

from ...module_utils._facts.node_check import CheckRecord, Episode, Moment
from ...module_utils._facts.typed import TypedDict
from ...module_utils._node_check.episodes import age


class TakenEpisode(TypedDict):
    """An episode as incidents.json keeps it."""

    rule: str
    part: int | str | None
    serial: str | None
    code: str | None
    since: str
    ended: str | None
    # The host's own time of its last sighting. Another value means that the check has seen it again.
    last: float
    # A gate that shows the warning has seen it.
    is_told: bool


class Sighting(NamedTuple):
    episode: Episode
    first: datetime
    last: datetime
    ended: datetime | None
    taken: TakenEpisode | None = None


def sightings_in(record: CheckRecord, asked_at: datetime, read_at: datetime) -> list[Sighting]:
    """The record was read between the two times. The host's clock counts only if it agrees with that."""
    now = record["now"]
    lead = read_at.timestamp() - now["time"]
    lead = lead if 0 <= lead <= (read_at - asked_at).total_seconds() else 0

    def when(moment: Moment) -> datetime:
        return read_at - timedelta(seconds=lead + age(moment, now))

    return [
        Sighting(it, when(it["first"]), when(it["last"]), when(it["ended"]) if it["ended"] else None)
        for it in record["episodes"]
    ]
