"""Turns the rules' hits into findings, under the site's policy."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...module_utils._facts.typed import NotRequired, TypedDict
from .._faults.remedies import Remedy
from .._fleet.host import Host
from .._fleet.text import counted, printable
from .engine import BLOCKING, SEVERITIES, WAIVED, WARN, Hit, LeftOut, Rule
from .fences import is_fenced
from .outcomes import outcomes
from .policy import Policy

# For one host in one finding. The largest host has 16 chips, each of which may differ in several settings.
MAX_EVIDENCE_LINES, MAX_LINE_CHARACTERS = 64, 1000


def _cut(text: str) -> str:
    more = len(text) - MAX_LINE_CHARACTERS
    return printable(text[:MAX_LINE_CHARACTERS]) + (f" ({more:,} more characters were cut)" if more > 0 else "")


def add_line(lines: list[str], line: str, number: int, limit: int) -> None:
    """Appends the line, or past the limit replaces the last line with a count of those that were cut."""
    lines[limit:] = [f"cut here: {counted(number - limit, 'more line')}" if number > limit else _cut(line)]


class Finding(TypedDict):
    rule: str
    severity: str
    hosts: list[str]
    message: str
    evidence: dict[str, list[str]]
    fix: str
    remedy: Remedy
    codes: list[str]
    # By host, the physical ids and the names of HCAs or their ports, where the rule names any.
    devices: NotRequired[dict[str, list[object]]]


class Omission(TypedDict):
    rule: str
    reason: str
    hosts: list[str]


class Judgement:
    def __init__(self, hosts: Sequence[Host], rules: Iterable[Rule], policy: Policy | None = None) -> None:
        self.hosts, self.rules = hosts, list(rules)
        # By rule and host, what the rule itself has said, before the site's policy.
        self.raw: dict[tuple[str, str], list[Hit | LeftOut]] = {}
        # The hits that open an incident, as the rule gave them, with their severity under the policy.
        self.lasting: list[tuple[Host, Rule, Hit, str]] = []
        # The first hit of each cause that blocks a host, and the ids of those rules by host name.
        self.blocks: list[tuple[Host, Rule, Hit]] = []
        self.blocked_by: dict[str, set[str]] = defaultdict(set)
        # Every hit that blocks, or would without a fence: those of this run, and the reminders of earlier ones.
        self.grave_hits: list[tuple[Host, Rule, Hit]] = []
        self.grave_reminders: list[tuple[Host, Rule, Hit]] = []
        self._left_out_of: dict[str, set[str]] = defaultdict(set)
        # By host and rule, the chips whose hits would block without their fences.
        self._fenced: dict[tuple[str, str], set[object]] = defaultdict(set)
        self._findings: dict[tuple[object, ...], Finding] = {}
        self._lines: Counter[tuple[object, ...]] = Counter()
        self._reasons: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._policy = policy or Policy(hosts)
        symptoms = []
        for rule, host, outcome in outcomes(hosts, self.rules):
            if isinstance(outcome, Hit) or not outcome.in_part:
                self.raw.setdefault((rule.id, host.name), []).append(outcome)
            if isinstance(outcome, Hit) and outcome.symptom_of:
                symptoms.append((rule, host, outcome))
            else:
                self.add(rule, host, outcome)
        for rule, host, hit in symptoms:
            self.add(rule, host, self._explained(host, hit) or hit)

    def _explained(self, host: Host, symptom: Hit) -> LeftOut | None:
        for cause in symptom.symptom_of:
            if cause in self.blocked_by[host.name]:
                return LeftOut(f"the finding of {cause} comes first")
            if symptom.devices and self._fenced[host.name, cause].issuperset(symptom.devices):
                return LeftOut(f"a chip is fenced for {cause}", in_part=True)
        return None

    def add(self, rule: Rule, host: Host, found: Hit | LeftOut, is_reminder: bool = False) -> Hit | LeftOut:
        outcome = self._policy.apply(rule, host, found)
        if isinstance(found, Hit) and not (is_reminder or rule.is_momentary):
            severity = outcome.severity if isinstance(outcome, Hit) and outcome.severity in BLOCKING else WARN
            # The next gate cannot see a rise again, so even a run that leaves its rule out keeps it.
            if severity != WARN or found.until or rule.needs_earlier:
                self.lasting.append((host, rule, found, severity))
        if isinstance(outcome, LeftOut):
            self._reasons[rule.id, outcome.reason][host.name] = None
            if not outcome.in_part:
                self._left_out_of[host.name].add(rule.id)
            return outcome
        if outcome.severity in BLOCKING:
            (self.grave_reminders if is_reminder else self.grave_hits).append((host, rule, outcome))
            if is_fenced(rule.id, host, outcome):
                self._fenced[host.name, rule.id].update(outcome.devices)
                outcome = replace(outcome, severity=WARN, evidence=f"{outcome.evidence} (fenced)")
        key = (rule.id, outcome.severity, outcome.message, outcome.fix, outcome.remedy, outcome.codes)
        if key not in self._findings:
            self._findings[key] = {
                "rule": rule.id,
                "severity": outcome.severity,
                "hosts": [],
                "message": _cut(outcome.message),
                "evidence": {},
                "fix": _cut(outcome.fix or rule.fix),
                "remedy": rule.remedy_for(outcome),
                "codes": list(rule.codes if outcome.codes is None else outcome.codes),
            }
        lines = self._findings[key]["evidence"].setdefault(host.name, [])
        if not lines:
            self._findings[key]["hosts"].append(host.name)
            if outcome.severity in BLOCKING:
                self.blocks.append((host, rule, outcome))
                self.blocked_by[host.name].add(rule.id)
        if outcome.devices:
            named = self._findings[key].setdefault("devices", {})
            named[host.name] = list(dict.fromkeys((*named.get(host.name, ()), *outcome.devices)))
        self._lines[key, host.name] += 1
        add_line(lines, outcome.evidence, self._lines[key, host.name], MAX_EVIDENCE_LINES)
        return outcome

    @property
    def findings(self) -> list[Finding]:
        """The findings are sorted by severity, and then with causes before their effects."""
        order = {rule.id: index for index, rule in enumerate(self.rules)}
        return sorted(
            self._findings.values(),
            key=lambda finding: ((*SEVERITIES, WAIVED).index(finding["severity"]), order.get(finding["rule"], -1)),
        )

    @property
    def left_out(self) -> list[Omission]:
        return [
            {"rule": rule_id, "reason": _cut(reason), "hosts": list(names)}
            for (rule_id, reason), names in self._reasons.items()
        ]

    def is_unchecked(self, rule: Rule, host: Host) -> bool:
        """Returns whether the rule did not run on the host, or lacked something that it needs."""
        if rule.id in self.blocked_by[host.name]:
            return False
        if rule.needs_load and not host.burn_in:
            return True
        return bool(host.failure or self._policy.exclusion(rule, host) or rule.id in self._left_out_of[host.name])

    def has_checked(self, rule: Rule, host: Host) -> bool:
        return not self.is_unchecked(rule, host) and bool(rule.id in self.blocked_by[host.name] or rule.about(host))
