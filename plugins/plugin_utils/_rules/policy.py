"""A site's policy: which rules count, how much, and for how long not."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timezone
from typing import TYPE_CHECKING

from ...module_utils._host.errors import Refusal
from ...module_utils._labels.standing import UNRECORDED
from .._fleet.host import Host
from .._fleet.identity import HostNames
from .engine import FAIL, SITE_PREFIX, WARN, Hit, LeftOut, Rule
from .waivers import Waivers

if TYPE_CHECKING:
    from .._fleet.settings import Settings

# Without these, a fleet could pass that nobody has looked at.
_FIXED = ("host-unprobed", "no-hardware", "rule-unchecked")
# These say that a chosen rule had nothing to go on, so gate_rules keeps them.
_UNREAD = ("probe-error", "port-silent", "site-tasks")


def check_policy(hosts: Sequence[Host], rules: Sequence[Rule], is_narrow: bool, remembered: Collection[str]) -> None:
    known = [*(rule.id for rule in rules), *_FIXED, *_UNREAD, *remembered]
    # A site's check is known only from the hosts that ran it.
    open_ended = is_narrow or any(host.failure for host in hosts)
    for host in hosts:
        mistake = next(_mistakes(host.settings, known, open_ended), None) if host.settings else None
        if mistake:
            raise Refusal(f"{host.name}: {mistake}")


def _mistakes(settings: Settings, known: Sequence[str], open_ended: bool) -> Iterator[str]:
    named = {
        **{name: settings[name] for name in ("gate_rules", "gate_skip_rules", "gate_severity")},
        "gate_waivers": [waiver["rule"] for waiver in settings["gate_waivers"]],
    }
    for variable, rule_ids in named.items():
        for rule_id in rule_ids:
            may_be_unseen = open_ended and rule_id.startswith(SITE_PREFIX) and variable != "gate_rules"
            if rule_id not in known and not may_be_unseen:
                near = "".join(f" Is it {other}?" for other in difflib.get_close_matches(rule_id, known, 1))
                yield f"{variable}: {rule_id!r} is not a rule.{near}"
            if rule_id in _FIXED and variable != "gate_rules":
                yield f"{variable}: {rule_id} always counts; gate_max_failed tolerates such hosts"
    for reason in settings["node_labels_forget"]:
        if reason not in (*known, UNRECORDED) and not reason.startswith(SITE_PREFIX):
            yield f"node_labels_forget: {reason!r} is not a rule"
    if not all(severity in (FAIL, WARN) for severity in settings["gate_severity"].values()):
        yield "gate_severity takes fail or warn"


class Policy:
    def __init__(self, hosts: Sequence[Host], today: date | None = None, inventory: Collection[str] = ()) -> None:
        today = today or datetime.now(timezone.utc).date()
        self.waivers = Waivers(hosts, HostNames(hosts, inventory), today)

    def exclusion(self, rule: Rule, host: Host) -> str | None:
        """Returns why the rule does not count on the host, or None if it counts."""
        settings = host.settings
        if not settings or rule.id in _FIXED:
            return None
        if rule.id in settings["gate_skip_rules"]:
            return "gate_skip_rules names it"
        if settings["gate_rules"] and rule.id not in (*settings["gate_rules"], *_UNREAD):
            return "gate_rules does not name it"
        return None

    def apply(self, rule: Rule, host: Host, outcome: Hit | LeftOut) -> Hit | LeftOut:
        reason = self.exclusion(rule, host)
        if reason:
            return LeftOut(reason)
        if isinstance(outcome, LeftOut) or not host.settings or rule.id in _FIXED:
            return outcome
        severity = host.settings["gate_severity"].get(rule.id)
        return self.waivers.apply(rule.id, host, replace(outcome, severity=str(severity)) if severity else outcome)
