"""The state machine of a quarantine. Each order follows from the gate, the host's record and its node alone, so a
run that was killed goes on where it stopped."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._facts.repair import Attempt, Cause, Quarantine
from ...module_utils._host.errors import Refusal
from ...module_utils._repair.records import BY_REQUEST, GRES, OUT, TICKET
from .._fleet.text import listed
from .._incidents.opening import bare_cause
from .._rules.catalogue import DIAGNOSED
from .._rules.fences import can_fence, record_damage
from . import fences, remedies
from .hold import keep, record_of
from .release import ReleaseCase
from .subject import (
    FENCED,
    QUARANTINE,
    RELEASE,
    REPAIRING,
    STUCK,
    Order,
    Subject,
    reason_of,
    rules_of,
    way_back,
)


@dataclass
class Case:
    one: Subject
    now: str
    # The scheduler gives a job its chips, from a list of its own.
    hands_out_chips: bool = False
    # This run's last order for the host was a burn-in.
    was_tested: bool = False

    def order(self, mode: str) -> Order | None:
        one, damage = self.one, record_damage(self.one.host)
        if mode == RELEASE:
            is_due = one.is_quarantined or bool(one.host.fences)
        else:
            is_due = bool(one.blocks or one.is_quarantined or (one.is_named and mode == QUARANTINE))
        if damage and (mode == RELEASE or not is_due):
            return Order(STUCK, damage)
        if not (is_due or one.has_loose_fence):
            return None
        if one.host.system.get("unfinished_roll"):
            return Order(STUCK, "a roll has not finished with it, so it is left to the playbook rollout")
        if mode == RELEASE:
            return ReleaseCase(one, self.now, one.is_meant, self.was_tested).order()
        if not is_due:
            why = listed((f"NPU {key}: {fence['reason']}" for key, fence in one.host.fences.items()), 4, "; ")
            return Order(FENCED, why, fences=one.loose_fences)
        if not one.node:
            return Order(STUCK, f"it cannot be taken out: {one.unmatched}")
        order = self._quarantine() if mode == QUARANTINE else self._repair()
        return replace(order, fences=order.fences or one.loose_fences)

    def _quarantine(self) -> Order:
        one, settings = self.one, self.one.settings
        request = bare_cause(BY_REQUEST, settings["repair_reason"] or "An operator has asked for it")
        asked: list[Cause] = [{**request, "fix": way_back(settings)}] if one.is_named else []
        chips = settings["repair_chips"] if one.is_named else []
        if chips and (problem := one.host.failure or fences.misnamed(one.host, chips)):
            return Order(STUCK, f"repair_chips: no chip was fenced, since {problem}")
        record = record_of(one, [*asked, *one.blocks], self.now)
        out = keep(one, record["state"], reason_of(record["causes"]), record)
        return self._fence_or(out, chips, asked) if chips or not one.is_named else out

    def _fence_or(self, out: Order, chips: list[int], asked: list[Cause]) -> Order:
        """Returns an order to fence the chip, or `out` where no fence would keep jobs off the fault."""
        one = self.one
        if not (chips or (one.settings["repair_fence"] and one.blocks)):
            return out
        try:
            return replace(self._fence(chips or fences.sole_culprit(one), asked), ticket=out.ticket)
        except Refusal as error:
            return replace(out, why=f"{out.why}. It gets no fence, since {error}")

    def _fence(self, chips: list[int], asked: list[Cause]) -> Order:
        one = self.one
        others = [it for it in one.blocks if not (can_fence(it["rule"], it["chips"]) and {*it["chips"]} <= {*chips})]
        causes = [*asked, *(it for it in one.blocks if it not in others)]
        wanted, why = fences.with_fence(one, chips, causes, self.now), f"NPU {listed(chips)}: {reason_of(causes)}"
        if self.hands_out_chips and len(wanted) > len(one.host.fences):
            others.append(bare_cause(GRES, f"NPU {listed(chips)} is fenced; lower its Gres, and run release"))
        if not (others or one.is_quarantined):
            return Order(FENCED, why, fences=wanted)
        record = record_of(one, others, self.now)
        return replace(keep(one, OUT, f"{reason_of(record['causes'])}. Fenced {why}", record), fences=wanted)

    def _repair(self) -> Order:
        one, host, record = self.one, self.one.host, record_of(self.one, self.one.blocks, self.now)
        if BY_REQUEST in rules_of(record["causes"]):
            return keep(one, OUT, f"{reason_of(record['causes'])}. Only release puts it back, by name", record)
        if host.failure:
            return keep(one, STUCK, reason_of(one.causes), record)
        if record["state"] == TICKET:
            return self._ticket(record)
        journal = record["journal"]
        if journal and (cut := journal[-1])["outcome"] is None:
            if one.causes and cut["starts"] < remedies.MAX_STARTS and remedies.is_allowed(cut["remedy"], one.settings):
                return self._remedy(record, {**cut, "starts": cut["starts"] + 1})
            record = {**record, "journal": [*journal[:-1], {**cut, "outcome": "it was cut short"}]}
        if not one.causes:
            return self._after_job(record) or self._passed(record)
        faults = [cause for cause in one.causes if cause["severity"] == "fail"]
        is_spent = any(len(remedies.tried(cause, journal)) >= remedies.MAX_TRIES for cause in faults)
        if is_spent or any(cause.get("remedy") == "replace" for cause in faults):
            return self._ticket(record)
        if attempt := remedies.next_attempt(faults, journal, one, self.now):
            return self._remedy(record, attempt)
        why = reason_of(one.causes)
        if wanted := [f"repair_allow_{steps[0]}" for cause in faults if (steps := remedies.ladder(cause, host))]:
            out = keep(one, STUCK, f"{why}. Its remedy needs {listed(dict.fromkeys(wanted))}", record)
            return self._fence_or(out, [], [])
        return self._ticket(record) if faults else keep(one, STUCK, f"{why}. What is unknown gets no remedy", record)

    def _after_job(self, record: Quarantine) -> Order | None:
        """No gate finds again what a diagnosis has found. So it gets one remedy, or a ticket if nothing can test it."""
        one, journal = self.one, record["journal"]
        blamed = [cause for cause in one.charges["reminders"] if cause["rule"] in DIAGNOSED]
        is_untried = all(attempt["time"] < record["since"] for attempt in journal)
        if is_untried and (attempt := remedies.next_attempt(blamed, [], one, self.now)):
            return self._remedy(record, attempt)
        needs_person = one.settings["repair_burn_in"] == "none" and not all(it.get("remedy") for it in blamed)
        return self._ticket(record) if needs_person else None

    def _remedy(self, record: Quarantine, attempt: Attempt) -> Order:
        chips = f" NPU {listed(attempt['chips'])}" if attempt["remedy"] in (remedies.RESET, remedies.RESTORE) else ""
        why = f"drain, then {attempt['remedy']}{chips}, for {reason_of(self.one.causes or self.one.blocks)}"
        order = keep(self.one, REPAIRING, why, record)
        # They may have their hands in the host.
        return replace(order, attempt=attempt) if order.hold else replace(order, state=STUCK)

    def _ticket(self, record: Quarantine) -> Order:
        out = keep(self.one, TICKET, reason_of(record["causes"]), {**record, "state": TICKET})
        if self.one.is_quarantined and self.one.settings["repair_fence"] and self.one.blocks:
            return replace(out, why=f"{out.why}. It gets no fence here, since it is out already; quarantine sets one")
        return self._fence_or(out, [], [])

    def _passed(self, record: Quarantine) -> Order:
        release = ReleaseCase(self.one, self.now, is_asked=False, was_tested=self.was_tested)
        if doubt := release.doubt(record, self.one.host.fences):
            return keep(self.one, doubt.state, doubt.why, record)
        return release.put_back(record, self.one.host.fences)
