"""What the run's latest gate holds against each host, in a form that a program can act on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict

from ...module_utils._facts.repair import Cause, Incident, Quarantine
from .._incidents.opening import cause_of
from .._incidents.review import Review
from .._incidents.sight import label
from .._rules.engine import BLOCKING, FAIL, Hit
from .._rules.fences import is_fenced
from .last_pass import ChangeSincePass

_MAX_EVIDENCE, _MAX_EVENTS = 8, 20


class Charges(TypedDict):
    blocking: list[Cause]
    # Those that would block without a fence.
    fenced: list[Cause]
    # The open incidents that block it, although this run has not found them.
    reminders: list[Cause]
    # With those that have closed, and by `key_text`, why each of the others stays open.
    incidents: list[Incident]
    why_open: dict[str, str]
    hold: Quarantine | None
    # The rules that would block it without the site's policy.
    at_fault: list[str]
    # The latest of gate_history, and what has changed since its last pass.
    events: list[str]


def no_charges() -> Charges:
    return {
        "blocking": [],
        "fenced": [],
        "reminders": [],
        "incidents": [],
        "why_open": {},
        "hold": None,
        "at_fault": [],
        "events": [],
    }


def key_text(incident: Incident) -> str:
    return f"{incident['rule']} of {label(incident['basis']['part'])}"


def _add(causes: list[Cause], new: Cause) -> None:
    key = (new["rule"], new["message"], new["fix"], bool(new["chips"]))
    if same := next((it for it in causes if (it["rule"], it["message"], it["fix"], bool(it["chips"])) == key), None):
        same["evidence"] = [*same["evidence"], *new["evidence"]][:_MAX_EVIDENCE]
        same["chips"] = sorted({*same["chips"], *new["chips"]})
    else:
        causes.append(new)


def charges_of(review: Review, changes: Iterable[ChangeSincePass]) -> dict[str, Charges]:
    judgement, found = review.view.judgement, defaultdict[str, Charges](no_charges)
    for host, rule, hit in sorted(judgement.grave_hits, key=lambda entry: entry[2].severity != FAIL):
        own = found[host.name]
        _add(own["fenced"] if is_fenced(rule.id, host, hit) else own["blocking"], cause_of(rule, hit))
    for host, rule, hit in judgement.grave_reminders:
        own = found[host.name]
        _add(own["fenced"] if is_fenced(rule.id, host, hit) else own["reminders"], cause_of(rule, hit))
    for host, incident, __, ruling in review.items:
        if not ruling.closes:
            found[host.name]["why_open"][key_text(incident)] = ruling.why
    for host in judgement.hosts:
        if not (host.name in found or host.hold or host.fences):
            continue
        events = [f"{it.time:%Y-%m-%d %H:%M} {it.part.name}: {it.kind} {it.what}" for it in host.events]
        events += [f"{it['time'][:16].replace('T', ' ')} the culprit of a job: {it['story']}" for it in host.culprits]
        incidents = [it for it in review.incidents[host.name].values() if it["severity"] in BLOCKING]
        found[host.name].update({"incidents": incidents, "hold": host.hold, "events": sorted(events)[-_MAX_EVENTS:]})
    for change in changes:
        if change["host"] in found:
            story = f"{change['what']} was {change['before']} at its last pass, and is {change['after']}"
            found[change["host"]]["events"].append(story)
    for (rule_id, name), own_hits in judgement.raw.items():
        if name in found and any(isinstance(hit, Hit) and hit.severity in BLOCKING for hit in own_hits):
            found[name]["at_fault"].append(rule_id)
    return dict(found)
