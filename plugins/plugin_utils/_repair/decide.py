"""The state machine of a quarantine. Each order follows from the gate, the host's record and its node alone, so a
run that was killed goes on where it stopped."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._facts.repair import Attempt, Cause, Fence, Quarantine
from ...module_utils._host.errors import Refusal
from ...module_utils._repair.records import OUT, RELEASED, TICKET
from .._faults.remedies import remedy_of
from .._fleet.text import listed
from .._rules.catalogue import NEEDING_LOAD
from .._rules.fences import can_fence
from . import fences, remedies
from .subject import (
    BY_REQUEST,
    FENCED,
    QUARANTINE,
    RELEASE,
    REPAIRING,
    STUCK,
    TESTING,
    Order,
    Subject,
    bare_cause,
    causes_in,
    reason_of,
    rules_of,
)
from .ticket import ticket_text

_MAX_EARLIER, _MAX_CAUSES = 10, 32


@dataclass
class Case:
    one: Subject
    now: str
    # The scheduler gives a job its chips, from a list of its own.
    hands_out_chips: bool = False
    # This run's last order for the host was a burn-in.
    was_tested: bool = False

    def order(self, mode: str) -> Order | None:
        one, roll = self.one, self.one.host.system.get("unfinished_roll")
        if mode == RELEASE:
            is_due = one.is_quarantined or bool(one.host.fences)
        else:
            is_due = bool(one.causes or one.is_quarantined or (one.is_named and mode == QUARANTINE))
        if not (is_due or one.has_loose_fence):
            return None
        if roll:
            return Order(STUCK, "a roll has not finished with it, so it is left to the playbook rollout")
        if mode == RELEASE:
            return self._release()
        if not is_due:
            return self._fenced()
        if not one.node:
            return Order(STUCK, f"it cannot be taken out: {one.unmatched}")
        order = self._quarantine() if mode == QUARANTINE else self._repair()
        return replace(order, fences=order.fences or self._loose_fences())

    def _loose_fences(self) -> list[Fence] | None:
        return list(self.one.host.fences.values()) if self.one.has_loose_fence else None

    def _fenced(self) -> Order:
        why = listed((f"NPU {key}: {fence['reason']}" for key, fence in self.one.host.fences.items()), 4, "; ")
        return Order(FENCED, why, fences=self._loose_fences())

    def _record(self, causes: list[Cause]) -> Quarantine:
        """The open record, with the causes that are new."""
        one, old = self.one, self.one.record
        record: Quarantine = one.open_record or {
            "state": OUT,
            "since": self.now,
            "causes": [],
            "journal": remedies.recent(old["journal"], self.now) if old else [],
            "earlier": [*old["earlier"], f"{old['since']} {reason_of(old['causes'])}"][-_MAX_EARLIER:] if old else [],
        }
        known = list(record["causes"])
        for cause in causes:
            same = [it["message"] for it in known if it["rule"] == cause["rule"]]
            known += [cause] * (not same or (cause["message"] not in same and len(known) < _MAX_CAUSES))
        noted = causes_in(one.node.reason) if one.node and one.node.is_ours else []
        return {**record, "causes": [*known, *(cause for cause in noted if cause["rule"] not in rules_of(known))]}

    def _keep(self, state: str, why: str, record: Quarantine) -> Order:
        node = self.one.node
        if node and node.is_held and not node.is_ours:
            return Order(state, f"{why}. Someone else holds its node ({node.state})", record=record)
        return Order(state, why, reason_of(record["causes"]), record)

    def _quarantine(self) -> Order:
        one, settings = self.one, self.one.host.settings
        asked = [bare_cause(BY_REQUEST, settings["repair_reason"])] * one.is_named
        chips, note = settings["repair_chips"] if one.is_named else [], ""
        if settings["repair_fence"] and not one.is_named:
            chips = fences.sole_culprit(one)
        if chips and not one.host.failure:
            try:
                return self._fence(chips, asked or one.causes)
            except Refusal as error:
                if one.is_named:
                    return Order(STUCK, f"repair_chips: {error}")
                note = f". It gets no fence, since {error}"
        record = self._record([*asked, *one.causes])
        return self._keep(record["state"], reason_of(record["causes"]) + note, record)

    def _fence(self, chips: list[int], causes: list[Cause]) -> Order:
        one = self.one
        others = [it for it in one.causes if not (can_fence(it["rule"], it["chips"]) and {*it["chips"]} <= {*chips})]
        causes = [*causes, *(it for it in one.causes if it not in (*others, *causes))]
        wanted, why = fences.with_fence(one.host, chips, causes, self.now), f"NPU {listed(chips)}: {reason_of(causes)}"
        is_new = len(wanted) > len(one.host.fences)
        if self.hands_out_chips and is_new:
            others.append(bare_cause(BY_REQUEST, f"NPU {listed(chips)} is fenced; correct its gres, and run release"))
        if not (others or one.is_quarantined):
            return Order(FENCED, why, fences=wanted)
        record = self._record(others)
        return replace(self._keep(OUT, f"{reason_of(record['causes'])}. Fenced {why}", record), fences=wanted)

    def _repair(self) -> Order:
        one, host, record = self.one, self.one.host, self._record(self.one.causes)
        if BY_REQUEST in rules_of(record["causes"]):
            return self._keep(OUT, f"{reason_of(record['causes'])}. Only release puts it back", record)
        if host.failure:
            return self._keep(STUCK, reason_of(one.causes), record)
        if record["state"] == TICKET:
            return self._ticket(record)
        journal, last = record["journal"], record["journal"][-1:]
        for cut in (attempt for attempt in last if attempt["outcome"] is None):
            if one.causes and cut["starts"] < remedies.MAX_STARTS and remedies.is_allowed(cut["remedy"], host):
                return self._remedy(record, {**cut, "starts": cut["starts"] + 1})
            record = {**record, "journal": [*journal[:-1], {**cut, "outcome": "it was cut short"}]}
        if not one.causes:
            return self._passed(record)
        faults = [cause for cause in one.causes if cause["severity"] == "fail"]
        is_spent = any(len(remedies.tried(cause, journal)) >= remedies.MAX_TRIES for cause in faults)
        if is_spent or any(remedy_of(cause["fix"]) == "replace" for cause in faults):
            return self._ticket(record)
        if attempt := remedies.next_attempt(faults, journal, host, self.now):
            return self._remedy(record, attempt)
        why = reason_of(one.causes)
        if wanted := [f"repair_allow_{steps[0]}" for cause in faults if (steps := remedies.ladder(cause, host))]:
            return self._keep(STUCK, f"{why}. Its remedy needs {listed(dict.fromkeys(wanted))}", record)
        return self._ticket(record) if faults else self._keep(STUCK, f"{why}. What is unknown gets no remedy", record)

    def _remedy(self, record: Quarantine, attempt: Attempt) -> Order:
        chips = f" NPU {listed(attempt['chips'])}" * (attempt["remedy"] in (remedies.RESET, remedies.RESTORE))
        order = self._keep(
            REPAIRING, f"drain, then {attempt['remedy']}{chips}, for {reason_of(self.one.causes)}", record
        )
        # They may have their hands in the host.
        return replace(order, attempt=attempt) if order.hold else replace(order, state=STUCK)

    def _ticket(self, record: Quarantine) -> Order:
        record = {**record, "state": TICKET}
        order = self._keep(TICKET, reason_of(record["causes"]), record)
        return replace(order, ticket=ticket_text(self.one, record))

    def _doubt(self, record: Quarantine | None) -> Order | None:
        """Why a host that the gate passes may not go back yet."""
        one = self.one
        if one.host.settings["repair_burn_in"] != "none" and not one.is_proven:
            if not self.was_tested:
                return Order(TESTING, "burn it in, and release it if it passes")
            return Order(STUCK, "the burn-in has not proven it; see burn-in.json") if record else None
        if record and (unchecked := one.unchecked(rules_of(record["causes"]))):
            how = "Set repair_burn_in" if unchecked[0] in NEEDING_LOAD else "Run the gate with that"
            return Order(STUCK, f"this run did not check {listed(unchecked)}. {how}, or see node_labels_forget")
        return None

    def _passed(self, record: Quarantine) -> Order:
        if doubt := self._doubt(record):
            return self._keep(doubt.state, doubt.why, record)
        return self._released(record)

    def _released(self, record: Quarantine) -> Order:
        node, done = self.one.node, [attempt["remedy"] for attempt in record["journal"]]
        why = "it passes the gate" + f" after {listed(done)}" * bool(done and record["state"] != TICKET)
        why += (
            f". Someone else still holds its node ({node.state})" if node and node.is_held and not node.is_ours else ""
        )
        # A person has worked on a host with a ticket, so its tries start afresh.
        journal = [] if record["state"] == TICKET else record["journal"]
        return Order(RELEASED, why, record={**record, "state": RELEASED, "journal": journal}, puts_back=True)

    def _release(self) -> Order:
        one = self.one
        record = self._record(one.causes) if one.is_quarantined else None
        if one.causes:
            return Order(STUCK, reason_of(one.causes), record=record, fences=self._loose_fences())
        if record and not one.node:
            return Order(STUCK, f"it cannot be put back: {one.unmatched}")
        if doubt := self._doubt(record):
            return doubt
        kept = {key: why for key, fence in one.host.fences.items() if (why := fences.why_kept(one, fence))}
        if one.host.settings["repair_burn_in"] != "none" and not one.is_proven:
            kept = {**dict.fromkeys(one.host.fences, "the burn-in has not proven it"), **kept}
        order = self._released(record) if record else Order(FENCED if kept else RELEASED, "it passes the gate")
        for key in one.host.fences:
            order.why += f". NPU {key} stays fenced: {kept[key]}" if key in kept else f". NPU {key} serves again"
        is_lifting = len(kept) < len(one.host.fences)
        return replace(order, fences=[one.host.fences[key] for key in kept] if is_lifting else self._loose_fences())
