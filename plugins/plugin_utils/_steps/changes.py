"""The summary of what a playbook has changed, and where."""

from __future__ import annotations

from typing import TypedDict

from .._ansible.actions import ALWAYS_SHOWN
from .._console.changes import parts_of, summary_of
from .._fleet.play import Play
from .._fleet.store import Slot
from .step import Result, fleet_step


class Changed(TypedDict):
    """The changed parts by their place, such as Kubernetes. A host's own have no place."""

    place: str
    parts: list[str]


# By host. Those of other places have no key.
CHANGES = Slot[list[Changed]]("changes")


def _note(key: str, place: str, result: Result) -> Result:
    if result.get("changed"):
        changed = Changed(place=place, parts=parts_of(dict(result)) or ["settings"])
        CHANGES.put([*(CHANGES.find(key) or ()), changed], key)
    return result


def on_host(play: Play, result: Result) -> Result:
    """Keeps what a step has changed on its host for the summary, and returns the result."""
    return _note(play.host_name, "", result)


def elsewhere(place: str, result: Result) -> Result:
    """Keeps what a step has changed in another place for the summary, and returns the result."""
    return _note("", place, result)


@fleet_step
def summary(play: Play, *, subject: str) -> Result:
    hosts = {name: [part for it in own for part in it["parts"]] for name, own in CHANGES.find_each(play.hosts).items()}
    places: dict[str, list[str]] = {}
    for changed in CHANGES.find() or ():
        places.setdefault(changed["place"], []).extend(changed["parts"])
    return {"summary": summary_of(subject, hosts, places, play.is_check), **ALWAYS_SHOWN}
