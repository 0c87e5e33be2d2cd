"""A roll in progress, as the controller keeps it between tasks. The hosts' journals outlive it; this does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from ...module_utils._rollout.journal import FAILED, Heading, PlannedHost
from ...module_utils._rollout.lock import Lock
from .._fleet.store import Slot
from .._fleet.text import counted, listed
from .locks import Held
from .plan import RollPlan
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
    outcomes: dict[str, TurnOutcome] = field(default_factory=dict)
    stopped: str | None = None
    stopped_generations: list[str] = field(default_factory=list)

    def label(self, number: int) -> str:
        return label_of(self.plan["waves"], number)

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
        journals = {one.host.name: one.journal for one in subjects}
        for number, wave in enumerate(self.plan["waves"], 1):
            for name in wave["hosts"]:
                heading = Heading(roll=self.lock, plan=self.plan["digest"], record=records[name], canary=wave["canary"])
                label = self.label(number)
                yield Turn(name, label, wave["generation"], wave["resumed"], self.settings, heading, journals[name])


ROLL = Slot[Roll]("roll", lambda saved: Roll(**saved))


def begin(plan: RollPlan, subjects: Sequence[RollSubject], settings: RollSettings, lock: Lock, held: Held) -> Roll:
    """Returns the roll, with the hosts that an earlier one has lost as failed. Each lock in `held` is dead."""
    dead = list(filter(None, held.values()))
    nodes = {one.host.name: one.node.name for one in subjects if one.node and one.counts}
    roll = Roll(plan, settings, lock, nodes)
    for one in subjects:
        record = plan["hosts"][one.host.name]
        vanished = one.host.failure and any(one.host.name not in earlier["down"] for earlier in dead)
        # It may be in the middle of its turn, so going on could take a second domain out.
        if vanished or (one.is_unfinished and record["status"] != DUE):
            roll.fail(one.host.name, f"it has not come back from an earlier roll: {record['reason']}")
    roll.judge_failures()
    return roll


def label_of(waves: Sequence[Wave], number: int) -> str:
    wave = waves[number - 1]
    domain = (wave["domain"] or "").removeprefix(f"{wave['generation'].lower()}-")
    words = (wave["generation"], domain, "canary" if wave["canary"] else "", "resumed" if wave["resumed"] else "")
    return f"wave {number}/{len(waves)}, {' '.join(filter(None, words))}"
