"""A host with all that is known of it, and what is decided for it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...module_utils._facts.repair import Attempt, Cause, Fence, Quarantine
from ...module_utils._labels.standing import FULL_GATE, Coverage
from ...module_utils._repair.records import RELEASED
from .._cdi.npu import offers_fenced
from .._fleet.host import Host
from .._report.causes import Charges
from .._rollout.drains.scheduler import Node
from .._rules.catalogue import NEEDING_LOAD

# The playbooks.
QUARANTINE, RELEASE, REPAIR = "quarantine", "release", "repair"
# The states of a host in a run, beside those of its record. Only these two lead to another round.
REPAIRING, TESTING = "repairing", "testing"
FENCED, STUCK = "fenced", "stuck"
# In place of a rule, where a person has taken the host out. Only a person's release puts it back.
BY_REQUEST = "by-request"


@dataclass
class Subject:
    host: Host
    node: Node | None = None
    # Why it has no node.
    unmatched: str = ""
    charges: Charges = field(default_factory=lambda: Charges(blocking=[], fenced=[], events=[]))
    coverage: Coverage = field(default_factory=Coverage)
    is_named: bool = False
    # A burn-in just before the gate has found nothing wrong with it.
    is_proven: bool = False

    @cached_property
    def causes(self) -> list[Cause]:
        """Without our own traces. A spec that still has a fenced chip is a fence that was cut short."""
        own = ["host-quarantined", "npu-fenced", *["cdi-stale"] * self.has_loose_fence]
        return [cause for cause in self.charges["blocking"] if cause["rule"] not in own]

    @cached_property
    def has_loose_fence(self) -> bool:
        return offers_fenced(self.host)

    @property
    def record(self) -> Quarantine | None:
        return self.host.system.get("quarantine")

    @property
    def open_record(self) -> Quarantine | None:
        return self.record if self.record and self.record["state"] != RELEASED else None

    @property
    def is_quarantined(self) -> bool:
        """The node alone shows it for a host that could not be reached, or has lost its disk since."""
        return bool(self.open_record or (self.node and self.node.is_ours))

    def unchecked(self, rules: Iterable[str]) -> list[str]:
        """Those of the rules that the latest gate cannot clear the host of."""

        def is_cleared(rule: str) -> bool:
            needs_load = rule in NEEDING_LOAD and rule not in self.coverage.forgotten
            return self.is_proven if needs_load else self.coverage.clears(rule)

        return [rule for rule in dict.fromkeys((*rules, FULL_GATE)) if not is_cleared(rule)]


@dataclass
class Order:
    state: str
    why: str
    # The reason to put on its node.
    hold: str | None = None
    # What to write on the host.
    record: Quarantine | None = None
    fences: list[Fence] | None = None
    attempt: Attempt | None = None
    puts_back: bool = False
    ticket: str | None = None


def rules_of(causes: Sequence[Cause]) -> list[str]:
    return list(dict.fromkeys(cause["rule"] for cause in causes))


def chips_of(causes: Sequence[Cause]) -> list[int]:
    return sorted({chip for cause in causes for chip in cause["chips"]})


def described(cause: Cause) -> str:
    return cause["message"] + "".join(f" ({line})" for line in cause["evidence"][:1])


def reason_of(causes: Sequence[Cause]) -> str:
    """The rules come first, since Slurm's reason is cut, and `causes_in` must find them all."""
    return f"{', '.join(rules_of(causes))}: {described(causes[0])}" if causes else FULL_GATE


def bare_cause(rule: str, message: str) -> Cause:
    return {
        "rule": rule,
        "severity": "fail",
        "message": message,
        "evidence": [],
        "fix": "",
        "fixed_by": [],
        "chips": [],
    }


def causes_in(reason: str) -> list[Cause]:
    rules, __, words = reason.partition(": ")
    return [bare_cause(rule, words) for rule in rules.split(", ") if rule]
