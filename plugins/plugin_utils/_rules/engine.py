"""What a rule is, and how its hits become findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils._host.errors import Facts
from .._fleet.host import Host
from .._fleet.text import printable

FAIL, UNKNOWN, WARN = "fail", "unknown", "warn"
SEVERITIES = (FAIL, UNKNOWN, WARN)
WAIVED = "waived"


@dataclass(frozen=True)
class Hit:
    """`message` names the cause and no host, so that one cause on many hosts is one finding."""

    message: str
    evidence: str
    severity: str = FAIL
    # Where the rule's own fix and codes do not fit this cause.
    fix: str | None = None
    codes: tuple[str, ...] | None = None


@dataclass(frozen=True)
class LeftOut:
    reason: str


Outcome = Iterable["Hit | LeftOut"]
FleetOutcome = Iterable[tuple[Host, "Hit | LeftOut"]]


@dataclass(frozen=True)
class Rule:
    id: str
    summary: str
    fix: str
    codes: tuple[str, ...]
    check: Callable[[Sequence[Host]], FleetOutcome]


Policy = Callable[[Rule, Host, "Hit | LeftOut"], "Hit | LeftOut"]


class RuleSet:
    """The rules of one subject. A check's docstring is the rule's entry in the catalogue."""

    def __init__(self) -> None:
        self.rules: list[Rule] = []

    def for_fleet(
        self, rule_id: str, fix: str, codes: tuple[str, ...] = ()
    ) -> Callable[[Callable[[Sequence[Host]], FleetOutcome]], None]:
        """The check gets every host, also those without facts."""

        def register(check: Callable[[Sequence[Host]], FleetOutcome]) -> None:
            self.rules.append(Rule(rule_id, " ".join((check.__doc__ or "").split()), fix, codes, check))

        return register

    def for_host(
        self, rule_id: str, fix: str, codes: tuple[str, ...] = ()
    ) -> Callable[[Callable[[Host], Outcome]], None]:
        """The check gets each host that has facts."""

        def register(check: Callable[[Host], Outcome]) -> None:
            def check_each(hosts: Sequence[Host]) -> FleetOutcome:
                return ((host, outcome) for host in probed(hosts) for outcome in check(host))

            check_each.__doc__ = check.__doc__
            self.for_fleet(rule_id, fix, codes)(check_each)

        return register


def probed(hosts: Sequence[Host]) -> Iterator[Host]:
    return (host for host in hosts if host.failure is None)


@dataclass
class Judgement:
    findings: list[Facts] = field(default_factory=list)
    left_out: list[Facts] = field(default_factory=list)


def judge(hosts: Sequence[Host], rules: Iterable[Rule], policy: Policy | None = None) -> Judgement:
    judgement = Judgement()
    for rule in rules:
        evidence: dict[Hit, dict[str, list[str]]] = {}
        reasons: dict[str, dict[str, None]] = {}
        for host, found in rule.check(hosts):
            outcome = policy(rule, host, found) if policy else found
            if isinstance(outcome, LeftOut):
                reasons.setdefault(outcome.reason, {})[host.name] = None
            else:
                lines = evidence.setdefault(replace(outcome, evidence=""), {}).setdefault(host.name, [])
                lines.append(printable(outcome.evidence))
        judgement.findings += [
            {
                "rule": rule.id,
                "severity": hit.severity,
                "hosts": list(by_host),
                "message": printable(hit.message),
                "evidence": by_host,
                "fix": printable(hit.fix or rule.fix),
                "codes": list(rule.codes if hit.codes is None else hit.codes),
            }
            for hit, by_host in evidence.items()
        ]
        judgement.left_out += [
            {"rule": rule.id, "reason": printable(reason), "hosts": list(names)} for reason, names in reasons.items()
        ]
    judgement.findings.sort(key=lambda finding: (*SEVERITIES, WAIVED).index(finding["severity"]))
    return judgement
