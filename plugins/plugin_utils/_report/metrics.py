"""gate.prom, for node_exporter's textfile collector. No label names a host, so it does not grow with the fleet."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from ...module_utils._labels.standing import SITE_PREFIX
from .._rules.engine import FAIL, UNKNOWN
from .document import PASS, Report


def _rule(rule_id: str) -> str:
    """A site can have any number of checks, so they share one value."""
    return "site" if rule_id.startswith(SITE_PREFIX) else rule_id


def _gauge(name: str, meaning: str, values: Mapping[str, int]) -> Iterator[str]:
    yield f"# HELP npufleet_gate_{name} {meaning}\n# TYPE npufleet_gate_{name} gauge\n"
    yield from (f"npufleet_gate_{name}{labels} {values[labels]}\n" for labels in sorted(values))


def metrics_text(report: Report) -> str:
    findings: Counter[str] = Counter()
    affected, left_out = defaultdict(set), defaultdict(set)
    for finding in report["findings"]:
        labels = f'{{rule="{_rule(finding["rule"])}",severity="{finding["severity"]}"}}'
        findings[labels] += 1
        affected[labels].update(finding["hosts"])
    for omission in report["left_out"]:
        left_out[f'{{rule="{_rule(omission["rule"])}"}}'].update(omission["hosts"])
    verdicts = Counter(report["hosts"].values())
    created = int(datetime.fromisoformat(report["created"]).timestamp())
    gauges = (
        ("passed", "1 if the fleet passed, and else 0.", {"": int(report["verdict"] == PASS)}),
        ("finished", "0 while a run is under way, or if it ended before judging a host.", {"": int(bool(verdicts))}),
        ("limited", "1 if --limit narrowed the run.", {"": int(bool(report["limit"]))}),
        ("last_run_timestamp_seconds", "When this report was made.", {"": created}),
        ("hosts", "Hosts by verdict.", {f'{{verdict="{key}"}}': verdicts[key] for key in (PASS, FAIL, UNKNOWN)}),
        ("tolerated_hosts", "Blocked hosts with which the fleet still passes.", {"": report["tolerated"]}),
        ("findings", "Findings by rule and severity.", findings),
        ("affected_hosts", "Hosts with a finding of a rule.", {key: len(own) for key, own in affected.items()}),
        ("left_out_hosts", "Hosts on which a rule was left out.", {key: len(own) for key, own in left_out.items()}),
    )
    return "".join(line for gauge in gauges for line in _gauge(*gauge))
