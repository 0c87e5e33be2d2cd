"""One run's pass over the incidents: it opens, renews and closes them, and reminds the gate of those that stay."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from ...module_utils._facts.repair import Cause, Closed, Incident
from ...module_utils._repair.records import is_open
from .._fleet.host import Host
from .._fleet.settings import options
from .._rules.catalogue import LEFTOVER_RULES, NEEDING_LOAD, RULES
from .._rules.engine import BLOCKING, Hit, Rule
from .._rules.site import absent_rule
from .episodes import take_episodes
from .opening import Key, bare_cause, bare_incident, incidents_in, key_of, renewed
from .proof import BY_PERSON, FOUND, Ruling, View, decide
from .reminders import next_command, reminder
from .sight import LOAD

_RULE_IDS = {rule.id for rule in RULES}
_TOLERANCE = "burn_in_tolerance"


class Item(NamedTuple):
    host: Host
    incident: Incident
    rule: Rule
    ruling: Ruling


@dataclass
class Closing:
    """Closes the incidents that gate_close names, with the reason of gate_close_reason."""

    patterns: Sequence[str] = ()
    reason: str = ""
    used: set[str] = field(default_factory=set)

    def reason_for(self, host: Host, incident: Incident) -> str | None:
        names = (host.name, incident["rule"], str(incident["basis"]["part"]))
        matching = {it for it in self.patterns if all(map(fnmatchcase, names, it.split("/", 2)))}
        self.used |= matching
        is_forgotten = incident["rule"] in host.settings.get("node_labels_forget", ())
        return self.reason if matching else "node_labels_forget names its rule" if is_forgotten else None

    def unused(self) -> list[str]:
        return [f"{it} names no incident that it can close in this run" for it in self.patterns if it not in self.used]


def bare(cause: Cause, since: str) -> list[Incident]:
    """Returns incidents for a cause that does not say what the rule saw, as in a label or a record of 0.2.0."""
    incidents = [bare_incident(cause, chip, since) for chip in cause["chips"]] or [bare_incident(cause, None, since)]
    if cause["rule"] in NEEDING_LOAD:
        for incident in incidents:
            incident["basis"]["saw"][_TOLERANCE] = LOAD[_TOLERANCE] * options(("burn_in",))[_TOLERANCE]["default"]
    return incidents


def carried(host: Host) -> Iterator[Incident]:
    """Yields the incidents of the host's hold and fences. A person's request is a cause, and no incident."""
    hold, causes = host.hold, []
    if hold:
        yield from hold.get("incidents", ())
    if hold and is_open(hold):
        # The gate cannot tell a leftover from a running job, so repair proves those gone itself.
        known = {*LEFTOVER_RULES, *(incident["rule"] for incident in hold.get("incidents", ()))}
        causes = [(cause, hold["since"]) for cause in hold["causes"] if cause["rule"] not in known]
    for key, fence in host.fences.items():
        yield from fence.get("incidents", ())
        rules = () if "incidents" in fence else fence["rules"]
        causes += [({**bare_cause(rule, fence["reason"]), "chips": [key]}, fence["since"]) for rule in rules]
    for cause, since in causes:
        if cause["rule"] in _RULE_IDS or absent_rule(cause["rule"]):
            yield from bare(cause, since)


def _outdates(one: Incident, other: Incident) -> bool:
    """Returns whether `one` is the newer state of the incident."""
    if bool(one["closed"]) == bool(other["closed"]):
        return one["basis"]["seen"] > other["basis"]["seen"]
    # A clock may be wrong, so only the close of this very incident, or of its return, outdates an open one.
    closed, live = (one, other) if one["closed"] else (other, one)
    is_same = live["basis"]["since"] in (closed["basis"]["since"], *closed["basis"]["earlier"])
    has_ended = bool(closed["closed"]) and is_same and live["basis"]["seen"] <= closed["basis"]["seen"]
    return has_ended == (closed is one)


class Review:
    def __init__(
        self, view: View, closing: Closing | None = None, counts: Callable[[Rule], bool] = lambda __: True
    ) -> None:
        """`counts` says which rules' open incidents are added to the judgement."""
        self.view, self._closing = view, closing or Closing()
        self._rules = {rule.id: rule for rule in view.judgement.rules}
        # By host, with those that have closed.
        self.incidents: dict[str, dict[Key, Incident]] = defaultdict(dict)
        # Those that were open before this run, or are now.
        self.items: list[Item] = []
        self.commands: dict[tuple[str, Key], str] = {}
        found = incidents_in(view)
        for host in view.judgement.hosts:
            self._review(host, found.get(host.name, {}))
        self._remind(counts)

    def _review(self, host: Host, found: Mapping[Key, Incident]) -> None:
        own = self.incidents[host.name]
        for incident in (*host.incidents, *carried(host)):
            if (key := key_of(incident)) not in own or _outdates(incident, own[key]):
                own[key] = incident
        # An old snapshot does not open again what has closed since.
        read_at, now = host.read_at.isoformat(), self.view.now.isoformat()
        known = {key: (it["closed"] or {"time": it["basis"]["seen"]})["time"] for key, it in own.items()}
        newer = {key for key, time in known.items() if read_at < time <= now}
        were_open = {key for key, it in own.items() if not it["closed"]}
        ends = take_episodes(host, own, {key: time for key, time in known.items() if time <= now})
        own.update({key: renewed(own.get(key), it, ends.get(key)) for key, it in found.items() if key not in newer})
        for key, incident in own.items():
            rule = self.rule(incident["rule"])
            if not rule or (incident["closed"] and not self._has_closed_too_soon(incident)):
                continue
            ruling = Ruling(FOUND, "the gate finds it") if key in found else decide(incident, rule, host, self.view)
            if key not in found and (reason := self._closing.reason_for(host, incident)) and not ruling.closes:
                ruling = Ruling(BY_PERSON, reason)
            # What no gate saw open has ended when the node check says.
            time = now if key in were_open else ends.get(key) or now
            end: Closed = {"time": time, "how": ruling.kind, "why": ruling.why}
            own[key] = {**incident, "closed": end if ruling.closes else None}
            self.items.append(Item(host, own[key], rule, ruling))

    def rule(self, rule_id: str) -> Rule | None:
        """Returns the rule, or None for one of ours that this run does not apply."""
        return self._rules.get(rule_id) or absent_rule(rule_id)

    def _has_closed_too_soon(self, incident: Incident) -> bool:
        """Returns whether a clock that was ahead has closed the incident before its time."""
        end, until = incident["closed"], incident["basis"]["until"]
        return bool(end and until and self.view.now.isoformat() < until <= end["time"])

    def _remind(self, counts: Callable[[Rule], bool]) -> None:
        """Adds the open incidents to the judgement. Hosts that need the same command share one finding."""
        groups: dict[object, list[Item]] = defaultdict(list)
        for item in self.items:
            if item.ruling.closes:
                continue
            basis = item.incident["basis"]
            groups[(item.rule.id, item.ruling.kind, *map(basis["saw"].get, LOAD), *basis["asks"].values())].append(item)
        for items in groups.values():
            pasted = next_command(*items[0][1:], list(dict.fromkeys(item.host.name for item in items)))
            for host, incident, rule, ruling in items:
                self.commands[host.name, key_of(incident)] = pasted
                if ruling.kind != FOUND and not host.failure and counts(rule):
                    outcome = self.view.judgement.add(rule, host, reminder(incident, ruling, pasted), is_reminder=True)
                    if isinstance(outcome, Hit) and outcome.severity in BLOCKING:
                        incident["severity"] = outcome.severity

    @cached_property
    def _bare(self) -> list[tuple[Incident, Rule]]:
        rules = {**self._rules, "site-tasks": self.rule("site-tasks")}.values()
        return [(bare(bare_cause(rule.id, ""), "1970-01-01T00:00:00+00:00")[0], rule) for rule in rules if rule]

    def proofs(self, host: Host) -> Iterator[str]:
        """Yields each rule and part for which this run would close a diagnosis's incident."""
        for incident, rule in self._bare:
            for part in rule.under_load(host) if rule.under_load else ():
                if decide(bare_incident(incident, part, incident["basis"]["since"]), rule, host, self.view).closes:
                    yield f"{rule.id}/{part}"

    def cleared(self, host: Host) -> list[str]:
        """Returns the rules that this run clears the host of, for a label or a node's reason that has only ids."""
        standing = {it["rule"] for it in self.incidents[host.name].values() if is_blocking(it)}
        unknown = ((incident, rule) for incident, rule in self._bare if rule.id not in standing)
        return [rule.id for incident, rule in unknown if decide(incident, rule, host, self.view).closes]


def is_blocking(incident: Incident) -> bool:
    """Returns whether the incident is open and has blocked its host, even if a waiver covers it today."""
    return not incident["closed"] and incident["severity"] in BLOCKING
