"""A site's policy: which rules count, how much, and for how long not."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from ...module_utils._host.errors import Facts
from .._fleet.host import Host
from .engine import FAIL, WAIVED, WARN, Hit, LeftOut, Rule

# Without these, a fleet could pass that nobody has looked at.
_FIXED = ("host-unprobed", "no-hardware")
# These say that a chosen rule had nothing to go on, so gate_rules keeps them.
_UNREAD = ("probe-error", "site-tasks")


def _expiry(waiver: Facts) -> date:
    try:
        return date.fromisoformat(str(waiver["expires"]).strip())
    except ValueError:
        raise ValueError(f"gate_waivers: expires is {waiver['expires']!r}, not a date such as 2027-01-15") from None


def check_policy(hosts: Sequence[Host], rules: Sequence[Rule], is_limited: bool) -> None:
    known = [*(rule.id for rule in rules), *_UNREAD]
    # A site's check is known only from the hosts that ran it.
    open_ended = is_limited or any(host.failure for host in hosts)
    for host in (host for host in hosts if host.settings):
        settings = host.settings
        named = {
            **{name: settings[name] for name in ("gate_rules", "gate_skip_rules", "gate_severity")},
            "gate_waivers": [waiver["rule"] for waiver in settings["gate_waivers"]],
        }
        try:
            for variable, rule_id in ((variable, rule_id) for variable, ids in named.items() for rule_id in ids):
                may_be_unseen = open_ended and rule_id.startswith("site-") and variable != "gate_rules"
                if rule_id not in known and not may_be_unseen:
                    near = "".join(f" Is it {other}?" for other in difflib.get_close_matches(rule_id, known, 1))
                    raise ValueError(f"{variable}: {rule_id!r} is not a rule.{near}")
                if rule_id in _FIXED and variable != "gate_rules":
                    raise ValueError(f"{variable}: {rule_id} always counts; gate_max_failed tolerates such hosts")
            if not all(severity in (FAIL, WARN) for severity in settings["gate_severity"].values()):
                raise ValueError("gate_severity takes fail or warn")
            for waiver in settings["gate_waivers"]:
                _expiry(waiver)
                if not waiver["reason"].strip():
                    raise ValueError(f"gate_waivers: the waiver of {waiver['rule']} needs a reason")
        except ValueError as error:
            raise ValueError(f"{host.name}: {error}") from None


def apply_policy(today: date, rule: Rule, host: Host, outcome: Hit | LeftOut) -> Hit | LeftOut:
    settings = host.settings
    if not settings or rule.id in _FIXED:
        return outcome
    if rule.id in settings["gate_skip_rules"]:
        return LeftOut("gate_skip_rules names it")
    if settings["gate_rules"] and rule.id not in (*settings["gate_rules"], *_UNREAD):
        return LeftOut("gate_rules does not name it")
    if isinstance(outcome, LeftOut):
        return outcome
    hit = replace(outcome, severity=settings["gate_severity"].get(rule.id, outcome.severity))
    own = (waiver for waiver in settings["gate_waivers"] if waiver["hosts"] is None or host.name in waiver["hosts"])
    waivers = [waiver for waiver in own if waiver["rule"] == rule.id]
    if not waivers:
        return hit
    waiver = max(waivers, key=_expiry)
    if _expiry(waiver) < today:
        return replace(hit, evidence=f"{hit.evidence} (its waiver expired on {_expiry(waiver)})")
    return replace(hit, severity=WAIVED, message=f"{hit.message}. Waived until {_expiry(waiver)}: {waiver['reason']}")
