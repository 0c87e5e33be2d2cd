"""gate.prom, for node_exporter's textfile collector. No label names a host, so it does not grow with the fleet."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime

from .._fleet.text import amount
from .._incidents.ledger import Ledger
from .._rules.engine import FAIL, SITE_PREFIX, UNKNOWN
from .document import PASS, Report


def _rule(rule_id: str) -> str:
    """Returns the label's value for a rule. A site can have any number of checks, so they share one."""
    return "site" if rule_id.startswith(SITE_PREFIX) else rule_id


def _gauge(name: str, meaning: str, values: Mapping[str, int]) -> Iterator[str]:
    yield f"# HELP npufleet_gate_{name} {meaning}\n# TYPE npufleet_gate_{name} gauge\n"
    yield from (f"npufleet_gate_{name}{labels} {values[labels]}\n" for labels in sorted(values))


def _labels(rule_id: str, severity: str) -> str:
    return f'{{rule="{_rule(rule_id)}",severity="{severity}"}}'


def _seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())


def metrics_text(report: Report, ledger: Ledger, names: Collection[str], max_failed: object = 0) -> str:
    """Returns gate.prom. `names` are the hosts whose last verdict counts, as `Assessment.remember` returns them.

    They include those outside this run, so a narrow run does not hide them.
    """
    known = {name: verdict for name in names if (verdict := ledger.hosts.get(name, {}).get("verdict"))}
    findings = Counter(_labels(finding["rule"], finding["severity"]) for finding in report["findings"])
    affected = defaultdict[str, set[str]](set, {labels: set() for labels in findings})
    left_out = defaultdict(set)
    verdicts: Counter[str] = Counter()
    for name, verdict in known.items():
        for rule_id, severity in verdict["findings"]:
            affected[_labels(rule_id, severity)].add(name)
        severities = {severity for __, severity in verdict["findings"]}
        verdicts[next((severity for severity in (FAIL, UNKNOWN) if severity in severities), PASS)] += 1
    findings |= Counter(affected.keys())
    for omission in report["left_out"]:
        left_out[f'{{rule="{_rule(omission["rule"])}"}}'].update(omission["hosts"])
    tolerated = amount("gate_max_failed", max_failed, len(known))
    passes = report["verdict"] == PASS and len(known) - verdicts[PASS] <= tolerated
    oldest = min((verdict["time"] for verdict in known.values()), default=report["created"])
    opened = Counter(f'{{rule="{_rule(it["rule"])}"}}' for it in report["incidents"] if it["state"] == "open")
    gauges = (
        ("passed", "1 if the fleet passed, and else 0.", {"": int(passes)}),
        ("finished", "0 while a run is under way, or if it ended before judging a host.", {"": int(bool(verdicts))}),
        ("limited", "1 if the run saw less than the inventory.", {"": int(bool(report["narrowed"]))}),
        ("last_run_timestamp_seconds", "When this report was made.", {"": _seconds(report["created"])}),
        ("oldest_verdict_timestamp_seconds", "When the oldest of the verdicts was made.", {"": _seconds(oldest)}),
        ("hosts", "Hosts by verdict.", {f'{{verdict="{key}"}}': verdicts[key] for key in (PASS, FAIL, UNKNOWN)}),
        ("tolerated_hosts", "Blocked hosts with which the fleet still passes.", {"": tolerated}),
        ("open_incidents", "Open incidents by rule.", opened),
        ("findings", "Findings by rule and severity.", findings),
        ("affected_hosts", "Hosts with a finding of a rule.", {key: len(own) for key, own in affected.items()}),
        ("left_out_hosts", "Hosts on which a rule was left out.", {key: len(own) for key, own in left_out.items()}),
    )
    return "".join(line for gauge in gauges for line in _gauge(*gauge))
