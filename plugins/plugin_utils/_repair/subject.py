"""A host with all that is known of it, and what is decided for it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...module_utils._facts.host import Whereabouts
from ...module_utils._facts.repair import Attempt, Cause, Fence, Incident, Quarantine
from ...module_utils._labels.standing import FULL_GATE, Coverage
from ...module_utils._repair.records import is_open
from .._cdi.npu import offers_fenced
from .._fleet.host import Host
from .._fleet.variables import RepairVariables
from .._history.record import StoredPart
from .._incidents.ledger import Ledger
from .._incidents.opening import bare_cause
from .._report.causes import Charges, no_charges
from .._report.coverage import Group
from .._report.narrowing import narrowed_once
from .._rollout.drains.scheduler import Node
from .._rules.catalogue import LEFTOVER_RULES, MEMORY
from .takeover import leftovers

# The playbooks.
QUARANTINE, RELEASE, REPAIR = "quarantine", "release", "repair"
# The states of a host in a run, beside those of its record. Only these two lead to another round.
REPAIRING, TESTING = "repairing", "testing"
FENCED, STUCK = "fenced", "stuck"


@dataclass
class Subject:
    host: Host
    settings: RepairVariables
    node: Node | None = None
    # Why it has no node.
    unmatched: str = ""
    charges: Charges = field(default_factory=no_charges)
    coverage: Coverage = field(default_factory=Coverage)
    # The extra variables by which this run's gate has seen less of it.
    narrowed_by: Sequence[str] = ()
    # The rules that would block it, if extra variables did not waive them or make them warnings.
    excused: Sequence[str] = ()
    is_named: bool = False
    # A burn-in just before the gate has found nothing wrong with it.
    is_proven: bool = False
    # From gate_history, for its ticket.
    whereabouts: Whereabouts | None = None
    last_parts: Sequence[StoredPart] = ()

    @cached_property
    def causes(self) -> list[Cause]:
        """The blocking findings of the latest gate, without those that our own work causes."""
        found = [cause for cause in self.charges["blocking"] if cause["rule"] not in self._traces]
        # A process gets no remedy, since nothing is killed. It only delays the release.
        held = [cause for cause in self.leftovers if cause["rule"] == MEMORY]
        return found if MEMORY in rules_of(found) else [*found, *held]

    @cached_property
    def noted(self) -> list[Cause]:
        """The causes in its node's reason. The node check also reports our own work."""
        causes = causes_in(self.node.reason) if self.node and self.node.is_ours else []
        return [cause for cause in causes if cause["rule"] not in self._traces]

    @cached_property
    def leftovers(self) -> list[Cause]:
        """What is still there of that which jobs have left on a host that is out."""
        held_for = rules_of([*self.noted, *(self.open_record["causes"] if self.open_record else ())])
        return leftovers(self.host, not set(held_for).isdisjoint(LEFTOVER_RULES)) if self.is_quarantined else []

    @property
    def incidents(self) -> list[Incident]:
        return [incident for incident in self.charges["incidents"] if incident["rule"] not in self._traces]

    @property
    def _traces(self) -> list[str]:
        """The rules that report our own work. A spec that still has a fenced chip is a fence that was cut short."""
        rules = ["host-quarantined", "npu-fenced"]
        return [*rules, "cdi-stale"] if self.has_loose_fence else rules

    @property
    def blocks(self) -> list[Cause]:
        """Its causes, and the open incidents that the gate could not recheck."""
        return [*self.causes, *self.charges["reminders"]]

    @property
    def is_meant(self) -> bool:
        """Whether a person has named it to release.

        A pattern such as `all` counts only with a reason, or if the same pattern has taken it out.
        """
        settings, causes = self.settings, self.open_record["causes"] if self.open_record else ()
        is_same = any(cause["fix"] == way_back(settings) for cause in causes)
        return self.is_named and (
            self.host.name in settings["repair_hosts"] or bool(settings["repair_reason"]) or is_same
        )

    @cached_property
    def has_loose_fence(self) -> bool:
        return offers_fenced(self.host)

    @property
    def loose_fences(self) -> list[Fence] | None:
        """The fences to write again because the CDI spec does not follow them yet, or None."""
        return list(self.host.fences.values()) if self.has_loose_fence else None

    @property
    def record(self) -> Quarantine | None:
        return self.charges["hold"]

    @property
    def open_record(self) -> Quarantine | None:
        return self.record if is_open(self.record) else None

    @property
    def is_quarantined(self) -> bool:
        """Whether its record or its node says that we have taken it out. A host can lose its record with its disk."""
        return bool(self.open_record or (self.node and self.node.is_ours))


def _softened(host: Host, extra_variables: Collection[str]) -> list[str]:
    waived = [it["rule"] for it in host.settings.get("gate_waivers", ()) if "gate_waivers" in extra_variables]
    return [*waived, *(host.settings.get("gate_severity", ()) if "gate_severity" in extra_variables else ())]


def subjects(
    hosts: Sequence[Host],
    settings: Mapping[str, RepairVariables],
    charges: Mapping[str, Charges],
    coverage: Sequence[Group],
    ledger: Ledger,
    extra_variables: Collection[str],
) -> list[Subject]:
    """Joins each host with what the gate holds against it. Of one that was not judged, only the hold is known."""
    proven = {name: Coverage(cleared=it["cleared"], closed=it["closed"]) for it in coverage for name in it["hosts"]}
    return [
        Subject(
            host,
            settings[host.name],
            charges=charges.get(host.name) or {**no_charges(), "hold": ledger.hold_of(host)},
            coverage=proven.get(host.name, Coverage()),
            whereabouts=ledger.hosts.get(host.name, {}).get("whereabouts"),
            narrowed_by=narrowed_once(host.settings, extra_variables),
            excused=[
                it for it in charges.get(host.name, no_charges())["at_fault"] if it in _softened(host, extra_variables)
            ],
        )
        for host in hosts
    ]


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
    # Those that a person has ended by naming the host.
    closes: list[Incident] = field(default_factory=list)


def way_back(settings: RepairVariables) -> str:
    return f"Run release with repair_hosts={','.join(settings['repair_hosts'])}."


def rules_of(causes: Sequence[Cause]) -> list[str]:
    return list(dict.fromkeys(cause["rule"] for cause in causes))


def chips_of(causes: Sequence[Cause]) -> list[int]:
    return sorted({chip for cause in causes for chip in cause["chips"]})


def described(cause: Cause) -> str:
    return cause["message"] + (f" ({cause['evidence'][0]})" if cause["evidence"] else "")


def reason_of(causes: Sequence[Cause]) -> str:
    """Returns the reason for a node. The rules come first, so that `causes_in` finds them although Slurm cuts it."""
    return f"{', '.join(rules_of(causes))}: {described(causes[0])}" if causes else FULL_GATE


def causes_in(reason: str) -> list[Cause]:
    rules, __, words = reason.partition(": ")
    return [bare_cause(rule, words) for rule in rules.split(", ") if rule]
