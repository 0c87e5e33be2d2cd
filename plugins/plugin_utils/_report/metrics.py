"""gate.prom, for node_exporter's textfile collector. No label names a host, so it does not grow with the fleet."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from ...module_utils._repair.records import TICKET, is_open
from .._fleet.text import amount
from .._incidents.ledger import Ledger, LedgerEntry
from .._incidents.review import is_blocking
from .._incidents.spells import seconds_of
from .._rules.engine import BLOCKING, FAIL, SITE_PREFIX, UNKNOWN
from .._rules.fences import can_fence
from .document import PASS, Report


def _rule(rule_id: str) -> str:
    """Returns the label's value for a rule. A site can have any number of checks, so they share one."""
    return "site" if rule_id.startswith(SITE_PREFIX) else rule_id


def _gauge(name: str, meaning: str, values: Mapping[str, int]) -> Iterator[str]:
    yield f"# HELP npufleet_gate_{name} {meaning}\n# TYPE npufleet_gate_{name} gauge\n"
    yield from (f"npufleet_gate_{name}{labels} {values[labels]}\n" for labels in sorted(values))


def _labels(rule_id: str, severity: str) -> str:
    return f'{{rule="{_rule(rule_id)}",severity="{severity}"}}'


def _faults(entry: LedgerEntry) -> Iterator[tuple[str, bool, list[str]]]:
    """Yields each rule that blocks a host or a fenced chip, whether that is in hand, and when its new faults began."""
    verdict = entry.get("verdict") or {"time": "", "findings": []}
    blocking = {rule for rule, severity in verdict["findings"] if severity in BLOCKING}
    fences = {fence["physical_id"]: fence["since"] for fence in entry.get("fences", ())}
    incidents = list(filter(is_blocking, entry.get("incidents", ())))
    fenced = [it for it in incidents if can_fence(it["rule"], it["chips"]) and it["basis"]["part"] in fences]
    # A gate that has seen the fences, and still blocks the host, has found that they keep no job off the chip.
    is_fence_newer = max(fences.values(), default="")[:19] >= verdict["time"][:19]
    for rule in blocking | {it["rule"] for it in fenced}:
        own = [it for it in incidents if it["rule"] == rule]
        new = [it for it in own if it not in fenced]
        is_fenced = rule not in blocking or bool(own and not new and is_fence_newer)
        yield rule, is_fenced or is_open(entry.get("hold")), [it["basis"]["since"] for it in new or own]


def _handling(entries: Mapping[str, LedgerEntry]) -> Iterator[tuple[str, str, Mapping[str, int]]]:
    faulty, newest = defaultdict(set), dict[str, int]()
    for name, entry in entries.items():
        for rule_id, is_handled, times in _faults(entry):
            labels = f'{{rule="{_rule(rule_id)}"}}'
            faulty[is_handled, labels].add(name)
            if times and not is_handled:
                newest[labels] = max(newest.get(labels, 0), *map(seconds_of, times))
    new, handled = ({key[1]: len(own) for key, own in faulty.items() if key[0] == wanted} for wanted in (False, True))
    holds = [entry["hold"]["state"] for entry in entries.values() if is_open(entry.get("hold"))]
    yield "new_fault_hosts", "Hosts that a rule blocks, and that are still in service.", new
    yield "newest_fault_timestamp_seconds", "When the latest incident on those hosts began.", newest
    yield "handled_fault_hosts", "Hosts with a fault that are out, or whose chip is fenced.", handled
    yield "out_hosts", "Hosts in quarantine.", {"": len(holds)}
    yield "tickets", "Hosts that wait for a technician.", {"": holds.count(TICKET)}
    yield "fenced_chips", "Chips that are fenced.", {"": sum(len(it.get("fences", ())) for it in entries.values())}
    yield "breaker_tripped", "1 until the breaker is reset.", {"": int(any("breaker" in it for it in entries.values()))}


def metrics_text(report: Report, ledger: Ledger, names: Collection[str], max_failed: object = 0) -> str:
    """Returns gate.prom. `names` are the hosts whose last verdict counts, as `Assessment.remember` returns them.

    They include those outside this run, so a narrow run does not hide them.
    """
    entries = {name: ledger.hosts[name] for name in names if name in ledger.hosts}
    # A run under way has no verdict yet. It keeps the faults, or their alerts would end and begin again each night.
    known = {name: entry["verdict"] for name, entry in entries.items() if "verdict" in entry and report["hosts"]}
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
        ("last_run_timestamp_seconds", "When this report was made.", {"": seconds_of(report["created"])}),
        ("oldest_verdict_timestamp_seconds", "When the oldest of the verdicts was made.", {"": seconds_of(oldest)}),
        ("hosts", "Hosts by verdict.", {f'{{verdict="{key}"}}': verdicts[key] for key in (PASS, FAIL, UNKNOWN)}),
        ("tolerated_hosts", "Blocked hosts with which the fleet still passes.", {"": tolerated}),
        ("open_incidents", "Open incidents by rule.", opened),
        ("findings", "Findings by rule and severity.", findings),
        ("affected_hosts", "Hosts with a finding of a rule.", {key: len(own) for key, own in affected.items()}),
        ("left_out_hosts", "Hosts on which a rule was left out.", {key: len(own) for key, own in left_out.items()}),
        *_handling(entries),
    )
    return "".join(line for gauge in gauges for line in _gauge(*gauge))
