"""Applies the rules to a fleet, and turns their hits into findings."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ...module_utils._host.errors import Facts
from .._fleet.host import Host
from .._fleet.text import counted, printable
from .engine import BLOCKING, SEVERITIES, WAIVED, Hit, LeftOut, Rule
from .policy import Policy

# For one host in one finding. The largest host has 16 chips, each of which may differ in several settings.
MAX_EVIDENCE_LINES, MAX_LINE_CHARACTERS = 64, 1000


def _cut(text: str) -> str:
    more = len(text) - MAX_LINE_CHARACTERS
    return printable(text[:MAX_LINE_CHARACTERS]) + (f" ({more:,} more characters were cut)" if more > 0 else "")


class Judgement:
    def __init__(self, hosts: Sequence[Host], rules: Iterable[Rule], policy: Policy | None = None) -> None:
        self.rules = list(rules)
        # Rule ids by host name.
        self.blocked_by: dict[str, set[str]] = defaultdict(set)
        self._left_out_of: dict[str, set[str]] = defaultdict(set)
        self._findings: dict[tuple[object, ...], Facts] = {}
        self._lines: Counter[tuple[object, ...]] = Counter()
        self._reasons: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._policy = policy or Policy(hosts)
        symptoms = []
        for rule in self.rules:
            for host, outcome in rule.check(hosts):
                if isinstance(outcome, Hit) and outcome.symptom_of:
                    symptoms.append((rule, host, outcome))
                else:
                    self.add(rule, host, outcome)
        for rule, host, hit in symptoms:
            cause = next(filter(self.blocked_by[host.name].__contains__, hit.symptom_of), None)
            self.add(rule, host, LeftOut(f"the finding of {cause} comes first") if cause else hit)

    def add(self, rule: Rule, host: Host, found: Hit | LeftOut) -> None:
        outcome = self._policy.apply(rule, host, found)
        if isinstance(outcome, LeftOut):
            self._reasons[rule.id, outcome.reason][host.name] = None
            self._left_out_of[host.name].update(() if outcome.in_part else [rule.id])
            return
        self.blocked_by[host.name].update([rule.id] if outcome.severity in BLOCKING else ())
        key = (rule.id, outcome.severity, outcome.message, outcome.fix, outcome.codes)
        if key not in self._findings:
            self._findings[key] = {
                "rule": rule.id,
                "severity": outcome.severity,
                "hosts": [],
                "message": _cut(outcome.message),
                "evidence": {},
                "fix": _cut(outcome.fix or rule.fix),
                "codes": list(rule.codes if outcome.codes is None else outcome.codes),
            }
        lines = self._findings[key]["evidence"].setdefault(host.name, [])
        self._findings[key]["hosts"] += [] if lines else [host.name]
        self._lines[key, host.name] += 1
        surplus = self._lines[key, host.name] - MAX_EVIDENCE_LINES
        if surplus > 0:
            lines[MAX_EVIDENCE_LINES:] = [f"cut here: {counted(surplus, 'more line')}"]
        else:
            lines.append(_cut(outcome.evidence))

    @property
    def findings(self) -> list[Facts]:
        """The gravest first, and causes before their effects."""
        order = {rule.id: index for index, rule in enumerate(self.rules)}
        return sorted(
            self._findings.values(),
            key=lambda finding: ((*SEVERITIES, WAIVED).index(finding["severity"]), order.get(finding["rule"], -1)),
        )

    @property
    def left_out(self) -> list[Facts]:
        return [
            {"rule": rule_id, "reason": _cut(reason), "hosts": list(names)}
            for (rule_id, reason), names in self._reasons.items()
        ]

    def is_unchecked(self, rule: Rule, host: Host) -> bool:
        """The rule could have found something on the host, had it been run, or been given what it needs."""
        if rule.id in self.blocked_by[host.name]:
            return False
        return bool(host.failure or self._policy.exclusion(rule, host) or rule.id in self._left_out_of[host.name])

    def has_checked(self, rule: Rule, host: Host) -> bool:
        return not self.is_unchecked(rule, host) and bool(rule.id in self.blocked_by[host.name] or rule.about(host))
