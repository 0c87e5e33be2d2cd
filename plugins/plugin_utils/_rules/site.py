"""A site's own checks, as rules."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...module_utils._facts.typed import TypedDict
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.typed_values import validated
from .engine import FAIL, SEVERITIES, SITE_PREFIX, FleetOutcome, Hit, Rule

_TASKS = (("gate_tasks", ""),)
_CHECK = {
    "id": {"type": "str", "required": True},
    "passed": {"type": "bool", "required": True},
    "message": {"type": "str", "required": True},
    "evidence": {"type": "str", "default": "the site's check did not pass"},
    "fix": {"type": "str", "default": "Ask the check's owner."},
    "severity": {"type": "str", "default": FAIL, "choices": list(SEVERITIES)},
}


class _Check(TypedDict):
    id: str
    passed: bool
    message: str
    evidence: str
    fix: str
    severity: str


def _checks(host: Host) -> list[_Check]:
    try:
        spec = {"gate_checks": {"type": "list", "elements": "dict", "options": _CHECK}}
        checks: list[_Check] = validated(spec, {"gate_checks": host.checks})["gate_checks"] if host.checks else []
    except Refusal as error:
        raise Refusal(f"{host.name}: {error}") from None
    for check in checks:
        if not check["id"].startswith(SITE_PREFIX):
            raise Refusal(f"{host.name}: gate_checks: the id {check['id']!r} does not start with {SITE_PREFIX}")
    return checks


def _hits(results: list[tuple[Host, _Check]], _hosts: Sequence[Host]) -> FleetOutcome:
    failed = ((host, check) for host, check in results if not check["passed"])
    return ((host, Hit(check["message"], check["evidence"], check["severity"], check["fix"])) for host, check in failed)


def _has_run(names: set[str], host: Host) -> bool:
    return host.name in names


def absent_rule(rule_id: str) -> Rule | None:
    """Returns a rule for a site's check that has no result in this run. Only site-tasks has none when it passes."""
    rule = Rule(rule_id, "", "", lambda __: (), lambda host: rule_id == "site-tasks" and host.checks is not None)
    return rule if rule_id.startswith(SITE_PREFIX) else None


def site_rules(hosts: Sequence[Host]) -> list[Rule]:
    results: dict[str, list[tuple[Host, _Check]]] = {}
    for host in hosts:
        for check in _checks(host):
            results.setdefault(check["id"], []).append((host, check))
    return [
        Rule(
            rule_id,
            "",
            "",
            partial(_hits, found),
            partial(_has_run, {host.name for host, __ in found}),
            asks_for=_TASKS,
        )
        for rule_id, found in results.items()
    ]
