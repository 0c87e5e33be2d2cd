"""Since when each finding stands, and whether it is new, has come back or is getting worse."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import TypedDict

from .._fleet.folding import folded
from .._fleet.host import Host
from .._fleet.text import listed, printable
from .._incidents.onsets import OWN_WORK, Onset, key_of, parts_in
from .._incidents.review import Review
from .._incidents.sight import label
from .._rules.engine import BLOCKING
from .._rules.judgement import Finding
from .counters import counters_of

NEW, RECURRING, WORSE, FIRST = "new", "recurring", "worse", "first"
# What the nightly gate has found is still new on a second run that day, and not on the next night, even if it is early.
_FRESH = timedelta(hours=20)
# A reading of light wavers by less.
_DIMMER_DB = 0.5
_MAX_RULES, _MAX_RANGES = 4, 4


class Age(TypedDict):
    """The hosts of one finding that have the same past."""

    rule: str
    severity: str
    message: str
    hosts: list[str]
    since: str
    marks: list[str]
    # How it has got worse.
    why: str | None


def _growth(finding: Finding, host: Host, after: str) -> Iterator[str]:
    """Tells of the finding's signs of wear that have gone on after that time."""
    recent = [it for it in host.events if it.time.isoformat() > after and it.kind != "fast"]
    counters = counters_of(finding, host) if recent else ()
    for event in (it for it in recent if (it.part.name, it.what) in counters):
        losses = [it.amount for it in host.events if it.kind == "dim" and it.part == event.part and it not in recent]
        if event.kind != "dim":
            yield f"{event.what} of {event.part.name} has {'risen' if event.kind == 'rise' else 'appeared'} again"
        elif losses and event.amount >= losses[-1] + _DIMMER_DB:
            yield f"{event.part.name} has lost more light"


def _age(finding: Finding, host: Host, onsets: Mapping[str, Onset], review: Review) -> tuple[str, ...]:
    """Returns since when the finding stands on the host, how it has got worse, and then its marks."""
    fresh = (min(host.read_at, review.view.now) - _FRESH).isoformat()
    own = {part: onsets[key_of(finding["rule"], part)] for part in parts_in(finding, host.name)}
    found = min(onset["found"] for onset in own.values())
    since, has_returned = found, False
    for part, onset in own.items():
        incident = review.incidents[host.name].get((finding["rule"], part))
        if incident and not incident["closed"] and incident["severity"] in BLOCKING:
            # It knows of the node check, and of a part that was replaced.
            since = min(since, incident["basis"]["since"])
            has_returned |= bool(incident["basis"]["earlier"])
        else:
            has_returned |= onset.get("has_returned", False)
    marks = [RECURRING] if has_returned else []
    if found > fresh and all(onset.get("is_first") for onset in own.values()):
        return since, "", FIRST, *marks
    if found > fresh and not any(onset.get("is_first") for onset in own.values()):
        return since, "", NEW, *marks
    start = max(found, fresh)
    worse = [
        *(f"{label(part)} has it too" for part, onset in own.items() if onset["found"] > start),
        *("it blocks now" for onset in own.values() if onset.get("blocks", "") > max(start, onset["found"])),
        *_growth(finding, host, start),
    ]
    return (since, printable(listed(dict.fromkeys(worse), 3, "; ")), WORSE, *marks) if worse else (since, "", *marks)


def ages(review: Review, findings: Sequence[Finding], onsets: Mapping[str, Mapping[str, Onset]]) -> Iterator[Age]:
    hosts = {host.name: host for host in review.view.judgement.hosts}
    for finding in (it for it in findings if it["rule"] not in OWN_WORK):
        alike = defaultdict(list)
        for name in finding["hosts"]:
            alike[_age(finding, hosts[name], onsets[name], review)].append(name)
        for (since, why, *marks), names in alike.items():
            yield {
                "rule": finding["rule"],
                "severity": finding["severity"],
                "message": finding["message"],
                "hosts": names,
                "since": since,
                "marks": marks,
                "why": why or None,
            }


def notes(found: Sequence[Age]) -> Iterator[str]:
    """Yields a line for the console and the page on what is new, and one on what is getting worse."""
    for mark, title in ((NEW, "New"), (WORSE, "Getting worse")):
        names = defaultdict[str, list[str]](list)
        for age in (it for it in found if mark in it["marks"]):
            names[age["rule"]] += age["hosts"]
        if told := [f"{rule_id} on {folded(own, _MAX_RANGES)}" for rule_id, own in names.items()]:
            yield f"{title}: {listed(told, _MAX_RULES, '; ')}"
