"""Whether a run closes an incident. Nothing else decides that, and no site's policy has a say."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ...module_utils._facts.repair import Basis, Incident, Part
from ...module_utils._host.backports import cached_property
from .._fleet.burn_in_record import BurnInRecord
from .._fleet.host import Host
from .._fleet.text import listed
from .._history.parts import is_replaced
from .._rules.engine import BLOCKING, OTHER_HOSTS, Hit, LeftOut, Rule
from .._rules.judgement import Judgement
from .sight import FABRIC, HCAS, NPU_COUNT, SUBJECT, declared, examined_of, label, missing, part_of, serials_of, sight

# How an incident closes. Only the first puts a host back by itself.
PROVEN, REDECLARED, BY_PERSON = "proof", "inventory", "person"
# Why it stays open: the rule finds it, finds what is left of it, has seen too little, or cannot look any more.
FOUND, LINGERS, TOO_SOON, UNCHECKED, LOST = "found", "lingers", "too-soon", "unchecked", "lost"
_NOT_MADE = "this run has not made that check"
_EMPTY = (None, "[]", "{}")


class Ruling(NamedTuple):
    kind: str
    why: str = ""

    @property
    def closes(self) -> bool:
        return self.kind in (PROVEN, REDECLARED, BY_PERSON)


@dataclass
class View:
    """All that one run has seen."""

    judgement: Judgement
    # Every host's name, also of those outside the run.
    inventory: Collection[str]
    now: datetime
    load: BurnInRecord | None = None

    @cached_property
    def hosts(self) -> dict[str, Host]:
        return {host.name: host for host in self.judgement.hosts if not host.failure}

    @cached_property
    def unseen(self) -> list[str]:
        return [name for name in self.inventory if name not in self.hosts]

    def left_out(self, rule: Rule, host: Host) -> str | None:
        found = self.judgement.raw.get((rule.id, host.name), ())
        return next((one.reason for one in found if isinstance(one, LeftOut) and not one.in_part), None)

    def shows(self, rule: Rule, name: str) -> bool:
        host = self.hosts.get(name)
        return bool(host and rule.about(host) and not self.left_out(rule, host))


def decide(incident: Incident, rule: Rule, host: Host, view: View) -> Ruling:
    """Decides whether the incident closes, from the rule's own outcomes before severities, waivers and skips."""
    basis = incident["basis"]
    hits = [one for one in view.judgement.raw.get((rule.id, host.name), ()) if _is_about(one, basis["part"])]
    if any(isinstance(hit, Hit) and hit.severity in (*BLOCKING, basis["severity"]) for hit in hits):
        return Ruling(FOUND, "the gate finds it")
    if host.failure:
        return Ruling(UNCHECKED, "the host was not probed")
    # A time in the future comes from a wrong clock, and not from a newer reading.
    if (host.asked_at or host.read_at) < datetime.fromisoformat(basis["seen"]) <= view.now:
        return Ruling(UNCHECKED, f"these facts are older than the finding of {basis['seen']}")
    unasked = [name for name in basis["asks"] if not host.settings.get(name)]
    if unasked:
        return Ruling(UNCHECKED, f"this run is without {listed(unasked)}")
    if rule.under_load and (rule.about(host) or not basis["is_bare"]):
        return _after_job(basis, rule, host, view, rule.under_load(host).get(basis["part"]))
    doubt = _unseen(basis, rule, host, view)
    changed = _changed(basis, rule, host)
    left = [hit for hit in hits if isinstance(hit, Hit) and _is_remnant(hit, incident, rule)]
    words = _written_off(basis["part"], host, changed) if doubt or left else None
    if words:
        return Ruling(REDECLARED, f"the inventory now declares {words}")
    own = {name: value for name, value in changed.items() if name in rule.declared}
    withdrawn = [name for name, value in own.items() if value is None]
    if withdrawn:
        return Ruling(LOST, f"it was found with {listed(withdrawn)}, which this run does not declare")
    if doubt:
        return doubt
    obstacle = view.left_out(rule, host)
    if own and not (obstacle and all(value in _EMPTY for value in own.values())):
        return Ruling(REDECLARED, f"the inventory has changed {listed(own)}")
    if left:
        return Ruling(LINGERS, f"the gate still finds this: {left[0].message}")
    if obstacle:
        return Ruling(LOST if own or (basis["is_bare"] and rule.declared) else UNCHECKED, obstacle)
    return _among_peers(basis, rule, view) or _in_time(basis, rule, host)


def _after_job(basis: Basis, rule: Rule, host: Host, view: View, has_passed: bool | None) -> Ruling:
    """Rules on a diagnosis's incident. `has_passed` is None for a part that no burn-in can load."""
    part = basis["part"]
    if has_passed is None and part is not None:
        words = _written_off(part, host, _changed(basis, rule, host))
        if words:
            return Ruling(REDECLARED, f"the inventory now declares {words}")
    for other in (it for it in view.judgement.rules if it.finds):
        for hit in view.judgement.raw.get((other.id, host.name), ()):
            if isinstance(hit, Hit) and hit.severity in BLOCKING and _touches(hit, part):
                return Ruling(LINGERS, f"the gate finds {other.id}")
    if has_passed is None and not host.errors("listing", "port", "hca"):
        return Ruling(LOST, f"no burn-in can load {label(part)}")
    obstacle = view.left_out(rule, host) if has_passed else f"no burn-in of this run has passed {label(part)}"
    return Ruling(UNCHECKED, obstacle) if obstacle else Ruling(PROVEN, "a burn-in and its gate pass it")


def _touches(hit: Hit, part: Part) -> bool:
    return _is_about(hit, part) or any(str(device).startswith(f"{part}:") for device in hit.devices)


def _is_about(outcome: Hit | LeftOut, part: Part) -> bool:
    return isinstance(outcome, Hit) and (part is None or not outcome.devices or part in map(part_of, outcome.devices))


def _is_remnant(warning: Hit, incident: Incident, rule: Rule) -> bool:
    """Returns whether the warning may be the same fault, as when the host's last link has gone down too."""
    is_of_part = bool(warning.devices) or incident["basis"]["part"] is not None
    return warning.message == incident["message"] or (is_of_part and not rule.warns_of_lesser)


def _unseen(basis: Basis, rule: Rule, host: Host, view: View) -> Ruling | None:
    part = basis["part"]
    if basis["is_bare"] and not rule.about(host) and (rule.needs_load or not rule.is_momentary):
        return Ruling(UNCHECKED if rule.needs_load else LOST, _NOT_MADE)
    if basis["is_bare"] and rule.examines:
        done = (what for __, what in examined_of(rule, host, part))
        if not any(what.endswith(OTHER_HOSTS) or not rule.needs_load for what in done):
            return Ruling(UNCHECKED, "its check has not run in full")
    lacking = missing(basis["saw"], sight(rule, host, part, view.load)) if basis["saw"] else []
    if lacking:
        is_gone = label(part) in lacking or (SUBJECT in lacking and not rule.needs_load)
        return Ruling(
            LOST if is_gone else UNCHECKED,
            _NOT_MADE if SUBJECT in lacking else f"this run did not see {listed(lacking, 2)}",
        )
    return None


def _changed(basis: Basis, rule: Rule, host: Host) -> dict[str, str | None]:
    now = declared(rule, host, basis["part"]) if basis["declared"] else {}
    return {name: value for name, value in now.items() if value != basis["declared"].get(name, value)}


def _written_off(part: Part, host: Host, changed: dict[str, str | None]) -> str | None:
    """Returns the changed variable that says that the host does without the part, or None."""
    if changed.get(NPU_COUNT) == str(len(host.npu["devices"])) and part not in host.chips:
        return f"{NPU_COUNT}: {changed[NPU_COUNT]}"
    if changed.get(FABRIC) == "false":
        return f"{FABRIC}: false"
    return next((f"{name}: {changed[name]}" for name in HCAS if changed.get(name) not in _EMPTY), None)


def _among_peers(basis: Basis, rule: Rule, view: View) -> Ruling | None:
    if basis["is_bare"]:
        # Any host may be the one that it clashed with, and most hosts make the majority.
        tolerated = len(view.inventory) // 2 if rule.compares_peers and len(view.inventory) > 2 else 0
        return _lacks(view.unseen) if rule.needs_peers and len(view.unseen) > tolerated else None
    rivals, peers = ([name for name in basis[key] if name in view.inventory] for key in ("rivals", "peers"))
    away = [name for name in rivals if not view.shows(rule, name)]
    if away:
        return _lacks(away)
    away = [name for name in peers if not is_peer(name, basis, rule, view)]
    if away and 2 * len(away) >= len(peers):
        return _lacks(away)
    if len(rivals) < len(basis["rivals"]) or 2 * len(peers) <= len(basis["peers"]) > 0:
        return Ruling(REDECLARED, "the hosts that it was compared with have left the inventory")
    return None


def is_peer(name: str, basis: Basis, rule: Rule, view: View) -> bool:
    """Returns whether the rule sees as much of that host as it saw of the incident's own."""
    return view.shows(rule, name) and not missing(basis["saw"], sight(rule, view.hosts[name], basis["part"], view.load))


def _lacks(names: Sequence[str]) -> Ruling:
    return Ruling(UNCHECKED, f"this run did not compare it with {listed(names, 4)}")


def _in_time(basis: Basis, rule: Rule, host: Host) -> Ruling:
    if basis["serials"] and is_replaced(serials_of(rule, host, basis["part"]), basis["serials"]):
        return Ruling(PROVEN, "the part was replaced, and the new one passes the check")
    if basis["until"] and host.read_at < datetime.fromisoformat(basis["until"]):
        return Ruling(TOO_SOON, f"it ends at {basis['until'][:16]} UTC, unless it happens again")
    return Ruling(PROVEN, "the same check finds nothing")
