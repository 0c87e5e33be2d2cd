"""When a host or a fenced chip goes back: on proof, or when a person names it and the gate does not block it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ...module_utils._facts.repair import Closed, Fence, Incident, Quarantine
from ...module_utils._labels.standing import FULL_GATE
from ...module_utils._repair.records import BY_REQUEST, GRES, OUT, RELEASED, TICKET
from .._fleet.commands import command
from .._fleet.text import listed
from .._incidents.opening import key_of
from .._incidents.proof import BY_PERSON, PROVEN
from .._report.causes import key_text
from .._rules.catalogue import LEFTOVER_RULES, NEEDING_LOAD
from .hold import keep, keeps_returning, record_of
from .subject import FENCED, STUCK, TESTING, Order, Subject, reason_of, rules_of


@dataclass
class ReleaseCase:
    one: Subject
    now: str
    # A person has named the host to the playbook release.
    is_asked: bool
    # This run's last order for the host was a burn-in.
    was_tested: bool = False

    def order(self) -> Order:
        """Returns the order for the playbook release, which also lifts fences."""
        one = self.one
        record = record_of(one, one.causes, self.now) if one.is_quarantined else None
        if one.causes:
            return Order(STUCK, reason_of(one.causes), record=record, fences=one.loose_fences)
        if record and not one.node:
            return Order(STUCK, f"it cannot be put back: {one.unmatched}")
        fences, is_held = one.host.fences, bool(record and rules_of(record["causes"]) != [GRES])
        kept = {key: why for key, fence in fences.items() if (why := self._why_fenced(fence, is_held))}
        if doubt := self.doubt(record, kept):
            return replace(doubt, hold=None, record=record, fences=one.loose_fences)
        order = self.put_back(record, kept) if record else Order(FENCED if kept else RELEASED, "it passes the gate")
        for key in fences:
            order.why += f". NPU {key} stays fenced: {kept[key]}" if key in kept else f". NPU {key} serves again"
        lifted = [fences[key] for key in kept] if len(kept) < len(fences) else one.loose_fences
        return replace(order, fences=lifted, closes=self._ended(one.incidents, kept))

    def doubt(self, record: Quarantine | None, fenced: Collection[int]) -> Order | None:
        """Returns an order that keeps out a host which the gate passes, or None. The chips of `fenced` stay fenced."""
        one, reminders = self.one, self.one.charges["reminders"]
        if record and not self.is_asked and (record["state"] == TICKET or BY_REQUEST in rules_of(record["causes"])):
            return keep(one, record["state"], f"{reason_of(record['causes'])}. {self._by_name()}", record)
        if one.narrowed_by:
            return Order(
                STUCK, f"a run that is narrowed by {listed(one.narrowed_by)} puts nothing back: {command('release')}"
            )
        if one.excused and not self.is_asked:
            return Order(STUCK, f"only this run's extra variables pass {listed(one.excused)}. {self._by_name()}")
        if one.leftovers:
            return Order(STUCK, f"{reason_of(one.leftovers)}. A job has left it. Run again when it is gone")
        burns_in = one.settings["repair_burn_in"] != "none"
        if cause := next((it for it in reminders if not (burns_in and it["rule"] in NEEDING_LOAD)), None):
            return Order(STUCK, f"{reason_of([cause])}. {cause['fix']}")
        if burns_in and not self.was_tested and (reminders or not one.is_proven):
            return Order(TESTING, "burn it in, and release it if it passes")
        if reminders:
            return Order(STUCK, f"{reason_of(reminders)}. {reminders[0]['fix']}")
        if not record:
            return None
        if burns_in and not one.is_proven:
            return Order(STUCK, "the burn-in has not proven it; see burn-in.json")
        incidents = [it for it in record["incidents"] if it["basis"]["part"] not in fenced]
        why = self._unknown_to_gate(record) or self._needs_person(incidents) or self._misfit(fenced)
        return Order(STUCK, why) if why else None

    def _by_name(self) -> str:
        pasted = command("release", repair_hosts=self.one.host.name, repair_reason="It is fit for jobs")
        return f"Only a person puts it back: {pasted}"

    def _unknown_to_gate(self, record: Quarantine) -> str | None:
        """Says which rules are not proven gone, of those that only the node's reason names."""
        known = (*rules_of(record["incidents"]), BY_REQUEST, GRES, FULL_GATE, *LEFTOVER_RULES)
        since = self.one.record["since"] if self.one.record else self.now
        rules = [it for it in rules_of(record["causes"]) if it not in known and not self.one.coverage.clears(it, since)]
        return f"this run has not proven that {listed(rules)} is gone. The gate now says how to" if rules else None

    def _needs_person(self, incidents: Sequence[Incident]) -> str | None:
        one = self.one
        if self.is_asked:
            return None
        for incident in incidents:
            if not incident["closed"]:
                why = one.charges["why_open"].get(key_text(incident), "the gate finds it")
                return f"{key_text(incident)} is open ({why}), and only the site's policy passes it. {self._by_name()}"
            if incident["closed"]["how"] != PROVEN:
                return f"{key_text(incident)} was closed without proof ({incident['closed']['why']}). {self._by_name()}"
        return None

    def _misfit(self, fenced: Collection[int]) -> str | None:
        node, left = self.one.node, len(set(self.one.host.chips).difference(fenced))
        if fenced and node and node.npus and node.npus > left:
            return f"Slurm would hand out {node.npus} NPUs, and {left} are not fenced. Lower its Gres, and run publish"
        return None

    def _why_fenced(self, fence: Fence, is_held: bool) -> str | None:
        one, key = self.one, fence["physical_id"]
        incidents = [it for it in one.incidents if it["basis"]["part"] == key]
        own = [it for it in incidents if not it["closed"] or it["closed"]["time"] >= fence["since"]]
        own += [it for it in incidents if key_of(it) in map(key_of, fence.get("incidents", ()))]
        if causes := [cause for cause in one.charges["fenced"] if key in cause["chips"]]:
            return f"{reason_of(causes)}. {causes[0]['fix']}".rstrip(".")
        if one.settings["repair_burn_in"] != "none" and not one.is_proven:
            return "the burn-in has not proven it"
        # The command of a ticket or a hold is about the host, and must not lift a person's fence too.
        if self.is_asked and not (BY_REQUEST in fence["rules"] and is_held):
            return None
        if key not in one.host.chips:
            return f"the driver does not list it. {self._by_name()}"
        if BY_REQUEST in fence["rules"] or any(map(keeps_returning, own)):
            return f"{fence['reason']}. {self._by_name()}"
        return self._needs_person(own)

    def _signature(self) -> Closed:
        why = self.one.settings["repair_reason"] or "An operator has named it to release"
        return {"time": self.now, "how": BY_PERSON, "why": why}

    def _ended(self, incidents: Sequence[Incident], fenced: Collection[int]) -> list[Incident]:
        live = (it for it in incidents if not it["closed"] and it["basis"]["part"] not in fenced)
        return [{**it, "closed": self._signature()} for it in live] if self.is_asked else []

    def put_back(self, record: Quarantine, fenced: Collection[int]) -> Order:
        node, done = self.one.node, [attempt["remedy"] for attempt in record["journal"]]
        why = f"it passes the gate after {listed(done)}" if done and record["state"] == OUT else "it passes the gate"
        if node and node.is_held and not node.is_ours:
            why += f". Someone else still holds its node ({node.state})"
        own = [it for it in record["incidents"] if it["basis"]["part"] not in fenced]
        incidents = [*(it for it in own if it["closed"]), *self._ended(own, fenced)]
        released: Quarantine = {**record, "state": RELEASED, "incidents": incidents}
        is_unproven = any(it["closed"] and it["closed"]["how"] != PROVEN for it in incidents)
        if is_unproven or record["state"] == TICKET or BY_REQUEST in rules_of(record["causes"]):
            released["release"] = self._signature()
            why += f". A person has put it back: {released['release']['why']}"
        # A person has worked on a host with a ticket, so its tries start afresh.
        released["journal"] = [] if record["state"] == TICKET else record["journal"]
        return Order(RELEASED, why, record=released, puts_back=True)
