"""A roll in progress, as the controller keeps it between tasks. The hosts' journals outlive it; this does not."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from ...module_utils._rollout.journal import DEFERRED, DONE, FAILED, RUNNING, Heading, PlannedHost
from ...module_utils._rollout.lock import Lock
from .._fleet.store import Slot
from .._fleet.text import counted, listed
from .lineup import Lineup
from .locks import Held
from .plan import RollPlan, order_of
from .settings import RollSettings
from .survey import DUE, RollSubject
from .turn import Turn
from .waves import Wave


class TurnOutcome(TypedDict, total=False):
    state: str
    wave: int
    reason: str
    rollback: str | None
    before: dict[str, str | None]
    after: dict[str, str | None] | None


@dataclass
class Roll:
    plan: RollPlan
    settings: RollSettings
    lock: Lock
    # The name of each host's node.
    nodes: dict[str, str]
    lineup: Lineup
    # The waves that have begun. They differ from the plan's where jobs have come or gone.
    waves: list[Wave] = field(default_factory=list)
    # Whether another wave may follow among the same hosts.
    has_more: bool = False
    outcomes: dict[str, TurnOutcome] = field(default_factory=dict)
    stopped: str | None = None
    stopped_generations: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return label_of(self.waves[-1], len(self.waves), len(self.plan["waves"])) if self.waves else "the roll"

    def waiting(self, among: Collection[str]) -> list[str]:
        """Returns the due hosts that are neither done nor failed. A stop leaves only those that are still draining."""
        ended, running, records = set(self.in_state(DONE, FAILED)), set(self.in_state(RUNNING)), self.plan["hosts"]
        due = (name for name in among if records[name]["status"] == DUE and name not in ended)
        return [name for name in due if name in running or not self.is_stopped_for(records[name]["generation"])]

    def is_stopped_for(self, generation: str | None) -> bool:
        return bool(self.stopped) or generation in self.stopped_generations

    def defer(self, name: str, reason: str) -> None:
        self.outcomes[name] = {"state": DEFERRED, "reason": reason, "after": self.plan["hosts"][name]["versions"]}

    def in_state(self, *states: str) -> list[str]:
        return [name for name, outcome in self.outcomes.items() if outcome["state"] in states]

    def fail(self, name: str, reason: str) -> None:
        self.outcomes.setdefault(name, {}).update({"state": FAILED, "reason": reason})

    def judge_failures(self, wave: Wave | None = None) -> None:
        failed, allowed = self.in_state(FAILED), self.plan["max_failed"]
        if wave and wave["canary"] and set(failed) & set(wave["hosts"]):
            self.stopped_generations.append(wave["generation"])
        if len(failed) > allowed and not self.stopped:
            self.stopped = f"{listed(failed, 4)} failed, and rollout_max_failed allows {counted(allowed, 'host')}"

    def turns(self, subjects: Sequence[RollSubject], records: dict[str, PlannedHost]) -> Iterator[Turn]:
        """Yields the turn of each host in the plan. `records` are those that the digest covers."""
        by_name = {one.host.name: one for one in subjects}
        for wave in self.plan["waves"]:
            for name in wave["hosts"]:
                heading = Heading(roll=self.lock, plan=self.plan["digest"], record=records[name], canary=wave["canary"])
                journal, is_untouched = by_name[name].journal, by_name[name].is_untouched
                yield Turn(name, "", wave["generation"], wave["resumed"], self.settings, heading, journal, is_untouched)


ROLL = Slot[Roll]("roll", lambda saved: Roll(**{**saved, "lineup": Lineup(**saved["lineup"])}))


def begin(plan: RollPlan, subjects: Sequence[RollSubject], settings: RollSettings, lock: Lock, held: Held) -> Roll:
    """Returns the roll, with the hosts that an earlier one has lost as failed. Each lock in `held` is dead."""
    dead = list(filter(None, held.values()))
    nodes = {one.host.name: one.node.name for one in subjects if one.node and one.counts}
    unlisted = [one.host.name for one in subjects if one.occupation and not one.occupation.is_listed]
    roll = Roll(plan, settings, lock, nodes, Lineup(order_of(settings), unlisted))
    for one in subjects:
        record = plan["hosts"][one.host.name]
        vanished = one.host.failure and any(one.host.name not in earlier["down"] for earlier in dead)
        # It may be in the middle of its turn, so going on could take a second domain out.
        if vanished or (one.is_unfinished and record["status"] != DUE):
            roll.fail(one.host.name, f"it has not come back from an earlier roll: {record['reason']}")
    roll.judge_failures()
    return roll


def label_of(wave: Wave, number: int, planned: int) -> str:
    domain = (wave["domain"] or "").removeprefix(f"{wave['generation'].lower()}-")
    words = (wave["generation"], domain, "canary" if wave["canary"] else "", "resumed" if wave["resumed"] else "")
    return f"wave {number}{f'/{planned}' if number <= planned else ''}, {' '.join(filter(None, words))}"
