"""Turns a finding into an incident, which keeps what the rule needed to see it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Tuple

from ...module_utils._facts.repair import Basis, Cause, Incident, Part
from ...module_utils._host.errors import excerpt
from .._fleet.host import Host
from .._fleet.text import printable
from .._history.parts import is_replaced
from .._rules.engine import BLOCKING, FAIL, QUIET, Hit, Rule
from .proof import PROVEN, View, is_peer
from .sight import declared, label, part_of, serials_of, sight

Key = Tuple[str, Part]
# A fault that returns within this time counts as the same one.
RECURRENCE = timedelta(days=7)
_MAX_CHARACTERS, _MAX_PEERS, _MAX_RIVALS = 1000, 7, 32


def key_of(incident: Incident) -> Key:
    return incident["rule"], incident["basis"]["part"]


def cause_of(rule: Rule, hit: Hit) -> Cause:
    message, evidence, fix = (
        printable(excerpt(text, _MAX_CHARACTERS)) for text in (hit.message, hit.evidence, hit.fix or rule.fix)
    )
    return {
        "rule": rule.id,
        "severity": hit.severity,
        "message": message,
        "evidence": [evidence],
        "fix": fix,
        "remedy": rule.remedy_for(hit),
        "fixed_by": list(rule.fixed_by if hit.fixed_by is None else hit.fixed_by),
        "chips": [device for device in hit.devices if isinstance(device, int)],
    }


def bare_cause(rule: str, message: str) -> Cause:
    return {**cause_of(Rule(rule, "", "", lambda __: ()), Hit(message, "")), "evidence": []}


def bare_incident(cause: Cause, part: Part, since: str) -> Incident:
    basis: Basis = {
        "part": part,
        "serials": [],
        "severity": FAIL,
        "since": since,
        "seen": since,
        "until": None,
        "earlier": [],
        "saw": {} if part is None else {label(part): 1},
        "declared": {},
        "asks": {},
        "peers": [],
        "rivals": [],
        "is_bare": True,
    }
    return {**cause, "chips": [part] if isinstance(part, int) else [], "basis": basis, "closed": None}


class Opener:
    def __init__(self, view: View) -> None:
        self._view = view
        self._alike: dict[object, list[str]] = defaultdict(list)
        for host in view.hosts.values():
            self._alike[host.product].append(host.name)
        self._candidates: dict[object, list[str]] = {}

    def incidents(self, host: Host, rule: Rule, hit: Hit, severity: str) -> Iterator[Incident]:
        """Yields an incident for each part of the hit. `severity` is the hit's under the site's policy."""
        until = hit.until or (host.read_at + QUIET if rule.needs_earlier else host.read_at)
        for part in dict.fromkeys(map(part_of, hit.devices or [None])):
            incident = bare_incident({**cause_of(rule, hit), "severity": severity}, part, host.read_at.isoformat())
            basis = incident["basis"]
            basis["severity"], basis["is_bare"] = hit.severity, False
            basis["until"] = until.isoformat() if until > host.read_at else None
            if not host.failure:
                basis["serials"], basis["declared"] = serials_of(rule, host, part), declared(rule, host, part)
                basis["saw"] = sight(rule, host, part, self._view.load, hit.awaits)
                given = ((name, value, host.settings.get(name)) for name, value in rule.asks_for)
                basis["asks"] = {name: value or str(own) for name, value, own in given if own}
                basis["rivals"] = list(islice((name for name in hit.rivals if name != host.name), _MAX_RIVALS))
            if rule.needs_peers and not (hit.rivals or hit.awaits or host.failure):
                others = (name for name in self._peers(rule, host) if name != host.name)
                basis["peers"] = [name for name in others if is_peer(name, basis, rule, self._view)][:_MAX_PEERS]
            yield incident

    def _peers(self, rule: Rule, host: Host) -> list[str]:
        """Picks a few peers from all over the fleet, so that one rack that is off does not keep the incident open."""
        key = (rule.id, host.product)
        if key not in self._candidates:
            alike = self._alike[host.product] if len(self._alike[host.product]) > 1 else list(self._view.hosts)
            sound = [name for name in alike if (rule.id, name) not in self._view.judgement.raw] or alike
            self._candidates[key] = sound[:: len(sound) // (2 * _MAX_PEERS) + 1]
        return self._candidates[key]


def incidents_in(view: View) -> dict[str, dict[Key, Incident]]:
    """Returns what the run has found, by host."""
    opener = Opener(view)
    found: dict[str, dict[Key, Incident]] = defaultdict(dict)
    for host, rule, hit, severity in sorted(view.judgement.lasting, key=lambda entry: entry[3] != FAIL):
        for incident in opener.incidents(host, rule, hit, severity):
            # The gravest hit gives the words, and each adds what it needs.
            graver = found[host.name].get(key_of(incident))
            found[host.name][key_of(incident)] = renewed(incident, graver) if graver else incident
    return found


def _earlier(before: Basis, since: str) -> list[str]:
    oldest = (datetime.fromisoformat(since) - RECURRENCE).isoformat()
    return [time for time in (*before["earlier"], before["since"]) if time >= oldest]


def renewed(old: Incident | None, new: Incident, gone_at: str | None = None) -> Incident:
    """Merges a new finding into its incident. A run that sees less does not lower what the proof needs.

    `gone_at` is when the node check last saw the fault end. If that is between the two, the fault has come back.
    """
    if old is None or is_replaced(new["basis"]["serials"], old["basis"]["serials"]):
        return new
    before, now = old["basis"], new["basis"]
    if old["closed"]:
        has_returned = old["closed"]["how"] == PROVEN and old["severity"] in BLOCKING
        return {**new, "basis": {**now, "earlier": _earlier(before, now["since"]) if has_returned else []}}
    has_returned = before["seen"] <= (gone_at or "")
    basis: Basis = {
        **now,
        "since": now["since"] if has_returned else before["since"],
        "earlier": _earlier(before, now["since"]) if has_returned else before["earlier"],
        "until": max(before["until"] or "", now["until"] or "") or None,
        "saw": {**before["saw"], **{key: max(it, before["saw"].get(key, it)) for key, it in now["saw"].items()}},
        "declared": {name: value or before["declared"].get(name) for name, value in now["declared"].items()},
        "asks": {**before["asks"], **now["asks"]},
        "peers": max(now["peers"], before["peers"], key=len),
        "rivals": list(dict.fromkeys((*now["rivals"], *before["rivals"])))[:_MAX_RIVALS],
    }
    return {**new, "severity": new["severity"] if new["severity"] in BLOCKING else old["severity"], "basis": basis}
