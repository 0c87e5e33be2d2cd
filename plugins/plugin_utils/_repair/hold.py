"""The record of a host that is out, and the order that keeps it so."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._facts.repair import Cause, Incident, Quarantine
from ...module_utils._repair.records import OUT, TICKET
from .._incidents.opening import key_of
from . import remedies
from .subject import STUCK, Order, Subject, reason_of, rules_of
from .ticket import ticket_text

_MAX_EARLIER, _MAX_CAUSES = 10, 32


def keeps_returning(incident: Incident, since: str = "") -> bool:
    return sum(time > since for time in incident["basis"]["earlier"]) >= remedies.MAX_TRIES


def _opened(old: Quarantine | None, now: str) -> Quarantine:
    record: Quarantine = {"state": OUT, "since": now, "causes": [], "journal": [], "earlier": []}
    if old:
        record["journal"] = remedies.recent(old["journal"], now)
        record["earlier"] = [*old["earlier"], f"{old['since']} {reason_of(old['causes'])}"][-_MAX_EARLIER:]
    return {**record, "release": old["release"]} if old and "release" in old else record


def record_of(one: Subject, causes: Sequence[Cause], now: str) -> Quarantine:
    """Returns the open record, with the causes that are new and the present state of its incidents."""
    record = one.open_record or _opened(one.record, now)
    known = list(record["causes"])
    for cause in causes:
        same = [it["message"] for it in known if it["rule"] == cause["rule"]]
        is_news = cause in one.causes and cause["message"] not in same and len(known) < _MAX_CAUSES
        if not same or is_news:
            known.append(cause)
    known += [cause for cause in one.noted if cause["rule"] not in (*rules_of(known), TICKET)]
    carried = set(map(key_of, record.get("incidents", ())))
    incidents = [
        it
        for it in one.incidents
        if key_of(it) in carried or not it["closed"] or (one.open_record and it["closed"]["time"] >= record["since"])
    ]
    # A person has worked on the host, so what came before does not count.
    afresh = record["release"]["time"] if "release" in record else ""
    has_ticket = TICKET in rules_of(one.noted) or any(
        keeps_returning(it, afresh) for it in incidents if it["basis"]["part"] not in one.host.fences
    )
    return {**record, "causes": known, "incidents": incidents, "state": TICKET if has_ticket else record["state"]}


def keep(one: Subject, state: str, why: str, record: Quarantine) -> Order:
    node, has_ticket = one.node, record["state"] == TICKET
    # Its state stays as it is, so that a host that was only rebooting can still go back by itself.
    is_off = state == STUCK and one.host.is_unreachable
    ticket = ticket_text(one, record) if is_off or (has_ticket and not one.host.failure) else None
    if node and node.is_held and not node.is_ours:
        return Order(state, f"{why}. Someone else holds its node ({node.state})", record=record, ticket=ticket)
    reason = reason_of(record["causes"])
    return Order(state, why, f"{TICKET}, {reason}" if has_ticket else reason, record, ticket=ticket)
