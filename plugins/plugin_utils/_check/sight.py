"""What the gate's rules say of one host alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from importlib.util import find_spec

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import OUR_BUG
from ...module_utils._host.tools import CUT_SHORT, HUNG
from .._cdi import layout
from .._fleet.host import Host
from .._fleet.text import counted
from .._rules.catalogue import RULES
from .._rules.engine import BLOCKING, FAIL, UNKNOWN, WARN, Rule
from .._rules.judgement import Finding, Judgement, Omission
from .callers import PASS

TOO_SLOW = "no tool hung, but together they need more than node_check_timeout allows. Raise it"


@dataclass(frozen=True)
class Sight:
    host: Host
    # The gravest first, and causes before their effects.
    findings: list[Finding]
    left_out: list[Omission]
    # Why the check cannot judge, where that is no fault of the host.
    own_fault: str | None = None

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding["severity"] in BLOCKING]

    @property
    def verdict(self) -> str:
        return self.blocking[0]["severity"] if self.blocking else PASS

    @property
    def cause(self) -> str:
        """One line. It starts with the rule's id, since a scheduler may keep only its first words."""
        if not self.blocking:
            warnings = [*dict.fromkeys(one["rule"] for one in self.findings if one["severity"] == WARN)]
            parts = f"{counted(len(self.host.chips), 'NPU')}, {counted(len(self.host.hcas), 'HCA')}"
            return f"{parts}; warnings: {', '.join(warnings)}" if warnings else parts
        first, *others = self.blocking
        more = f" (and {counted(len(others), 'more finding')})" if others else ""
        return f"{first['rule']}: {first['message']}: {first['evidence'][self.host.name][0]}{more}"

    @property
    def details(self) -> Untyped:
        return {"host": self.host.name, "findings": self.findings, "left_out": self.left_out}


def _drop_unreadable_specs(host: Host) -> bool:
    """Takes out the CDI specs that only a YAML parser can read, if there is none. Returns whether it took any."""
    specs = host.system.get("cdi_specs", [])
    plain = [spec for spec in specs if layout.read(spec["text"])]
    if len(plain) == len(specs) or find_spec("yaml"):
        return False
    host.system["cdi_specs"] = plain
    return True


def _why_left_out(rule: Rule, host: Host, may_be_busy: bool, lacks_specs: bool) -> str | None:
    reasons = {
        "it compares hosts": rule.compares_peers,
        "it needs a burn-in or an earlier reading": rule.needs_load or rule.needs_earlier,
        "the cabling plan is on the controller": "gate_cabling_plan" in rule.declared,
        "a job may be running": rule.needs_idle and may_be_busy,
        "a CDI spec is not in our layout, and this Python has no PyYAML": lacks_specs
        and "system.cdi_specs" in rule.reads,
        "npufleet_expect.generation is none": rule.id == "no-hardware" and host.expected["generation"] == "none",
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def judge(host: Host, may_be_busy: bool) -> Sight:
    lacks_specs = _drop_unreadable_specs(host)
    reasons = {rule.id: _why_left_out(rule, host, may_be_busy, lacks_specs) for rule in RULES}
    judgement = Judgement([host], [rule for rule in RULES if not reasons[rule.id]])
    left_out: list[Omission] = [
        {"rule": rule_id, "reason": reason, "hosts": [host.name]} for rule_id, reason in reasons.items() if reason
    ]
    sight = Sight(host, judgement.findings, [*judgement.left_out, *left_out])
    return replace(sight, own_fault=_own_fault(sight, judgement))


def _own_fault(sight: Sight, judgement: Judgement) -> str | None:
    host, chosen = sight.host, sight.host.settings["gate_rules"]
    if sight.verdict == UNKNOWN:
        lines = [line for one in sight.blocking for line in one["evidence"][host.name]]
        errors = [error for facts in (host.npu, host.rdma, host.system) for error in facts.get("errors", ())]
        is_slow = errors and all(CUT_SHORT in error["why"] and HUNG not in error["why"] for error in errors)
        return next((line for line in lines if OUR_BUG in line), TOO_SLOW if is_slow else None)
    has_checked = any(rule.id in chosen and judgement.has_checked(rule, host) for rule in judgement.rules)
    return "it could check no rule of gate_rules" if chosen and not has_checked and sight.verdict != FAIL else None
