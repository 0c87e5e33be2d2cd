"""The content of gate.json."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from datetime import datetime, timezone

from ...module_utils._host.errors import Facts
from .._fleet.host import Host
from .._rules.catalogue import RULES
from .._rules.engine import FAIL, UNKNOWN, judge

SCHEMA = 1
PASS = "pass"

NO_HOSTS = {
    "rule": "no-hosts",
    "severity": FAIL,
    "hosts": [],
    "message": "No host was judged: none matched, or the run has not reached the gate",
    "evidence": {},
    "fix": "Read the run's output, and check the inventory, npufleet_hosts and --limit.",
    "codes": [],
}
# Skipping these would let a fleet pass that nobody has looked at.
_UNSKIPPABLE = ("host-unprobed", "no-hardware")


def check_skipped_rules(hosts: Sequence[Host]) -> None:
    known = [rule.id for rule in RULES if rule.id not in _UNSKIPPABLE]
    for host in hosts:
        for name in host.settings.get("gate_skip_rules", ()):
            if name not in known:
                near = "".join(f" Is it {other}?" for other in difflib.get_close_matches(name, known, 1))
                raise ValueError(f"{host.name}: gate_skip_rules: {name!r} is not a rule that can be skipped.{near}")


def build_report(hosts: Sequence[Host], limit: str | None = None) -> Facts:
    check_skipped_rules(hosts)
    judgement = judge(hosts, RULES)
    verdicts = dict.fromkeys((host.name for host in hosts), PASS)
    for severity in (UNKNOWN, FAIL):
        for finding in judgement.findings:
            if finding["severity"] == severity:
                verdicts.update(dict.fromkeys(finding["hosts"], severity))
    return {
        "schema": SCHEMA,
        "verdict": PASS if set(verdicts.values()) == {PASS} else FAIL,
        "created": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "limit": limit,
        "hosts": verdicts,
        "findings": judgement.findings if hosts else [NO_HOSTS],
        "left_out": judgement.left_out,
    }
