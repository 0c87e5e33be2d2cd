"""The content of gate.json."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import partial

from ...module_utils._host.errors import Facts
from .._fleet.host import Host
from .._fleet.text import amount, listed
from .._rules.catalogue import RULES
from .._rules.engine import FAIL, UNKNOWN, WAIVED, Judgement, Rule, judge
from .._rules.policy import apply_policy, check_policy
from .._rules.site import site_rules
from .changes import changes_since

SCHEMA = 1
PASS = "pass"

# Findings about the run as a whole, with their message and fix. No tolerance covers them.
RUN_RULES = {
    "no-hosts": (
        "No host was judged: none matched, or the run has not reached the gate",
        "Read the run's output, and check the inventory, npufleet_hosts and --limit.",
    ),
    "partial-fleet": (
        "This job is a slice, or its inventory is smaller than gate_fleet_size, so it cannot give the fleet's verdict",
        "Slice collect instead, and judge its snapshots in one unsliced gate.",
    ),
}


@dataclass(frozen=True)
class Run:
    limit: str | None = None
    max_failed: object = 0
    codes: Sequence[str] = ()
    # Why this run sees only a part of the inventory.
    partial: str | None = None
    baseline_names: Collection[str] | None = None
    now: datetime = field(default_factory=lambda: datetime.now(timezone.utc))


def _run_finding(rule_id: str, detail: str | None = None) -> Facts:
    message, fix = RUN_RULES[rule_id]
    message = f"{message} ({detail})" if detail else message
    return {"rule": rule_id, "severity": FAIL, "hosts": [], "message": message, "evidence": {}, "fix": fix, "codes": []}


def _explanation(code: str, rules: Sequence[Rule], judgement: Judgement) -> str:
    found = [item for item in judgement.findings if code in item["codes"] and item["severity"] != WAIVED]
    known = [rule.id for rule in rules if code in rule.codes]
    if found:
        return f"{code} may be explained by {listed(dict.fromkeys(item['rule'] for item in found))}"
    if not known:
        return f"{code}: no rule knows this code"
    unmade = list(dict.fromkeys(item["rule"] for item in judgement.left_out if item["rule"] in known))
    caveats = f"; left out, in part or whole: {listed(unmade)}" if unmade else ""
    if any(item["severity"] == UNKNOWN for item in judgement.findings):
        caveats += "; some hosts could not be read in full"
    return f"{code}: the hosts look clean for {listed(known)}{caveats}"


def build_report(hosts: Sequence[Host], run: Run | None = None) -> Facts:
    run = run or Run()
    rules = [*RULES, *site_rules(hosts)]
    check_policy(hosts, rules, is_limited=bool(run.limit))
    judgement = judge(hosts, rules, partial(apply_policy, run.now.date()))
    verdicts = dict.fromkeys((host.name for host in hosts), PASS)
    for severity in (UNKNOWN, FAIL):
        for finding in judgement.findings:
            if finding["severity"] == severity:
                verdicts.update(dict.fromkeys(finding["hosts"], severity))

    codes = [code.strip().upper() for code in run.codes]
    judgement.findings.sort(key=lambda finding: not set(codes) & set(finding["codes"]))
    about_run = (
        [_run_finding("partial-fleet", run.partial)] if run.partial else [] if hosts else [_run_finding("no-hosts")]
    )
    good = [host for host in hosts if verdicts[host.name] == PASS]
    allowed = amount("gate_max_failed", run.max_failed, len(hosts))
    passes = not about_run and len(hosts) - len(good) <= allowed and any(host.has_npus or host.hcas for host in good)
    return {
        "schema": SCHEMA,
        "verdict": PASS if passes else FAIL,
        "created": run.now.isoformat(timespec="seconds"),
        "limit": run.limit,
        "tolerated": allowed,
        "hosts": verdicts,
        "good_hosts": [host.name for host in good],
        "explanations": [_explanation(code, rules, judgement) for code in codes if hosts],
        "findings": [*about_run, *judgement.findings],
        "left_out": judgement.left_out,
        "changes": None if run.baseline_names is None else changes_since(hosts, run.baseline_names),
    }
