"""Takes each episode of the node check into the incidents once."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._facts.repair import Basis, Incident
from .._fleet.host import Host
from .._history.sightings import TakenEpisode
from .._rules.catalogue import RULES
from .._rules.node_check import SEEN
from .opening import Key, key_of, renewed


def take_episodes(host: Host, own: dict[Key, Incident], known: Mapping[Key, str]) -> dict[Key, str | None]:
    """Opens or renews an incident for each new episode that blocked, also if it has ended: only `decide` closes one.

    `known` says up to when the gates know of each fault. Returns when each fault's latest episode has ended.
    """
    ends: dict[Key, str | None] = {}
    for episode, first, last, ended, taken in host.sightings:
        incident = episode["incident"]
        # Nothing could close the incident of a rule that only another release has.
        if not incident or all(rule.id != episode["rule"] for rule in RULES):
            continue
        key = key_of(incident)
        is_new = not taken or taken["last"] != episode["last"]["time"]
        if is_new and last.isoformat() > known.get(key, ""):
            since = first if first.isoformat() > known.get(key, "") else last
            seen = min(last, host.asked_at or last)
            basis: Basis = {**incident["basis"], "since": since.isoformat(), "seen": seen.isoformat()}
            own[key] = renewed(own.get(key), {**incident, "basis": basis}, None if taken else ends.get(key))
        ends[key] = ended.isoformat() if ended else None
    return ends


def taken_by(host: Host, before: Mapping[str, TakenEpisode], oldest: str) -> dict[str, TakenEpisode]:
    """Returns the episodes that the ledger keeps after this gate. None is forgotten while the host still reports it."""
    kept = {name: it for name, it in before.items() if (it["ended"] or it["since"]) >= oldest}
    is_shown = SEEN in (host.settings["gate_rules"] or [SEEN])
    for episode, first, __, ended, taken in host.sightings:
        kept[episode["id"]] = {
            "rule": episode["rule"],
            "part": episode["part"],
            "serial": episode["serial"],
            "code": episode["code"],
            "since": taken["since"] if taken else first.isoformat(),
            "ended": (taken["ended"] if taken else None) or (ended.isoformat() if ended else None),
            "last": episode["last"]["time"],
            "is_told": is_shown or bool(taken and taken["is_told"]),
        }
    return kept
