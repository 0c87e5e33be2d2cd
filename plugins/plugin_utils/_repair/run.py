"""A quarantine, release or repair in progress, as the controller keeps it between tasks. The records outlive it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._facts.repair import Breaker
from ...module_utils._host.errors import Refusal
from ...module_utils._repair.records import RELEASED, is_open
from ...module_utils._rollout.journal import RUNNING
from .._fleet.text import listed
from .._incidents.ledger import Ledger
from .._incidents.spells import SERVICE, seconds_of
from .._rollout.drains.scheduler import Scheduler
from .._rollout.maintenance import Maintenance
from . import breaker
from .decide import Case
from .settings import RepairSettings
from .subject import FENCED, RELEASE, REPAIRING, STUCK, TESTING, Order, Subject

# Each cause gets two tries and a test, so a sound run needs far fewer. This ends one whose faults keep changing.
MAX_ROUNDS = 10


@dataclass
class RepairRun:
    mode: str
    settings: RepairSettings
    # The hosts of repair_hosts, and those of the plan that was approved in Tower.
    named: list[str] = field(default_factory=list)
    approved: list[str] | None = None
    rounds: int = 0
    # When the latest round was planned, in UTC.
    planned_at: str = ""
    # The latest order of each host, and the name of its node.
    orders: dict[str, Order] = field(default_factory=dict)
    nodes: dict[str, str] = field(default_factory=dict)
    # The hosts that have an order in this round.
    active: list[str] = field(default_factory=list)
    # The hosts that this run has drained.
    drained: list[str] = field(default_factory=list)
    # The latest gate has followed a burn-in.
    is_loaded: bool = False
    # One that has not been reset, and whether it has tripped in this run.
    breaker: Breaker | None = None
    has_tripped: bool = False
    # The hosts that could not be probed in this round.
    away: list[str] = field(default_factory=list)
    # By host, the node check's reason for a drain that has only the scheduler's own words so far.
    takeovers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def restored(cls, saved: Any) -> RepairRun:
        """Rebuilds it from the JSON of its attributes."""
        return cls(**{**saved, "orders": {name: Order(**order) for name, order in saved["orders"].items()}})

    def in_state(self, *states: str) -> list[str]:
        return [name for name, order in self.orders.items() if order.state in states]

    def fail(self, failures: Mapping[str, str]) -> None:
        for name, why in failures.items():
            if why not in self.orders[name].why:
                self.orders[name] = replace(
                    self.orders[name], why=f"{why}. It was due for this: {self.orders[name].why}"
                )
            self.orders[name] = replace(self.orders[name], state=STUCK, puts_back=False)

    def _maintenance(self, scheduler: Scheduler) -> Maintenance:
        return Maintenance(scheduler, self.nodes, self.settings, self.mode)

    def plan(self, fleet: Sequence[Subject], in_play: Collection[str], scheduler: Scheduler, now: str) -> None:
        """Decides this round's orders. The hosts of `fleet` that the play leaves out only count among those out."""
        orders = {}
        for one in fleet:
            if one.host.name not in in_play:
                continue
            self._require_no_roll(one)
            earlier = self.orders.get(one.host.name)
            if (earlier and earlier.state not in (REPAIRING, TESTING)) or (self.named and not one.is_named):
                continue
            case = Case(one, now, scheduler.hands_out_chips, bool(earlier and earlier.state == TESTING))
            if order := case.order(self.mode):
                orders[one.host.name] = order
            else:
                self.orders.pop(one.host.name, None)
        out = {one.host.name for one in fleet if one.node and not one.node.in_service}
        if not scheduler.knows_nodes:
            out = {one.host.name for one in fleet if one.open_record}
        if self.mode != RELEASE:
            self._apply_breaker(fleet, orders, out, now)
        self.rounds, self.planned_at = self.rounds + 1, now
        for name, order in orders.items():
            if self.rounds >= MAX_ROUNDS and order.state in (REPAIRING, TESTING):
                why = f"it has not settled in {MAX_ROUNDS} rounds. It was due for this: {order.why}"
                orders[name] = replace(order, state=STUCK, why=why)
            if self.approved is not None and name not in self.approved:
                orders[name] = Order(STUCK, f"the approved plan does not have this: {order.why}")
        self.away = [one.host.name for one in fleet if one.host.failure and one.host.name in orders]
        self.active = list(orders)
        ours = {one.host.name: one.node for one in fleet if one.node and one.node.is_ours}
        self.takeovers = {name: node.reason for name, node in ours.items() if node.script_failed_at}
        self.orders.update(orders)
        self.nodes.update({one.host.name: one.node.name for one in fleet if one.node and one.host.name in orders})

    def _apply_breaker(self, fleet: Sequence[Subject], orders: dict[str, Order], out: set[str], now: str) -> None:
        """Replaces the orders that the breaker stops. A host that goes back frees its room only for the next run."""
        # The lock hosts may be others than when it tripped.
        kept = (it for one in fleet if (it := one.host.system.get("breaker")))
        reset, back = self.settings["repair_reset_breaker"], {name for name, it in orders.items() if it.puts_back}
        self.breaker = self.breaker or next((it for it in kept if it["id"] != reset), None)
        if not self.breaker:
            self.breaker = breaker.tripped(fleet, orders, out - back, self.settings, now)
            self.has_tripped = bool(self.breaker)
        if self.breaker or breaker.tripped(fleet, orders, out, self.settings, now):
            for one in fleet:
                order = orders.get(one.host.name)
                if order and (effect := breaker.stops(one, order, out)):
                    effect = effect if self.breaker else f"run again, when {listed(sorted(back), 4)} is back"
                    orders[one.host.name] = Order(STUCK, f"{effect}. It was due for this: {order.why}")

    def _require_no_roll(self, one: Subject) -> None:
        """Refuses if a roll is at work on the host. One from another inventory shows only in the journals."""
        roll = one.host.system.get("unfinished_roll")
        if roll and roll["state"] == RUNNING and roll["id"] != self.settings["rollout_take_over"]:
            raise Refusal(
                f"The roll {roll['id']} from {roll['controller']} is at work on {one.host.name}."
                f" If it has died, finish it with the playbook rollout, or add rollout_take_over={roll['id']}"
            )

    def hold(self, scheduler: Scheduler) -> bool:
        """Holds the nodes. This comes before the records, since a node's reason is enough for a later run to go on."""
        reasons = {name: reason for name in self.active if (reason := self.orders[name].hold)}
        due = (name for name in self.active if name in reasons or self.orders[name].puts_back)
        taken = {self.nodes[name]: self.takeovers[name] for name in due if name in self.takeovers}
        has_taken = bool(taken) and scheduler.take_over(taken)
        return (bool(reasons) and self._maintenance(scheduler).hold(reasons)) or has_taken

    def remember(self, ledger: Ledger, unwritten: Collection[str], scheduler: Scheduler) -> None:
        """Copies each hold to the history, for a host that is off or loses its disk, and closes ended incidents."""
        for name in self.active:
            order, is_pending = self.orders[name], name in (*self.away, *unwritten)
            if order.record and not (is_pending and order.record["state"] == RELEASED):
                ledger.keep_hold(name, order.record, is_pending)
            if order.fences is not None and not is_pending:
                ledger.keep_fences(name, order.fences)
            ledger.put(name, () if is_pending else order.closes)
            if is_open(order.record) or (order.state in (FENCED, RELEASED) and not is_pending):
                ledger.mark(name, seconds_of(self.planned_at), SERVICE)
        if ledger.troubles and not scheduler.knows_nodes:
            lost = (name for name in self.away if self.orders[name].hold)
            self.fail(dict.fromkeys(lost, f"neither the host nor the history can keep its hold: {ledger.troubles[0]}"))

    def act(self, scheduler: Scheduler) -> bool:
        """Puts back the hosts that have passed, and drains those that get a remedy or a burn-in."""
        maintenance, changed = self._maintenance(scheduler), False
        if back := [name for name in self.active if self.orders[name].puts_back]:
            changed, failures = maintenance.put_back(back)
            self.fail(failures)
        due = self.in_state(REPAIRING, TESTING)
        if due and scheduler.knows_nodes:
            nodes = scheduler.nodes()
            own = {name: nodes.get(self.nodes.get(name, "")) for name in due}
            due = [name for name, node in own.items() if node and node.is_ours]
            self.fail({name: "we do not hold its node" for name in self.in_state(REPAIRING) if name not in due})
            self.drained = sorted({*self.drained, *due})
            if due:
                self.fail(maintenance.drain(due))
        self.is_loaded = bool(self.in_state(TESTING))
        return changed

    def end(self, scheduler: Scheduler) -> None:
        """Restarts the services that the drains have stopped, also on a host that stays out."""
        self._maintenance(scheduler).restart(self.drained)
