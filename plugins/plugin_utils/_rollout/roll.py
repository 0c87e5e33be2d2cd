"""A roll in progress, as the controller keeps it between tasks. The hosts' journals outlive it; this does not."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import FAILED, Heading, Record
from ...module_utils._rollout.lock import Lock
from .._ansible.actions import run_folder
from .._fleet.files import write_on_controller
from .._fleet.settings import Settings
from .._fleet.text import counted, listed
from .locks import Held, new_lock
from .plan import Plan
from .survey import DUE, Subject
from .turn import Turn
from .waves import Wave


class Outcome(TypedDict, total=False):
    state: str
    wave: int
    reason: str
    rollback: str | None
    before: dict[str, str | None]
    after: dict[str, str | None] | None


def _path() -> Path:
    return run_folder() / "npufleet-roll.json"


@dataclass
class Roll:
    plan: Plan
    settings: Settings
    lock: Lock
    # The ids of the rolls whose locks this one may replace, with its own.
    replaces: list[str]
    # The name of each host's node.
    nodes: dict[str, str]
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    stopped: str | None = None
    stopped_generations: list[str] = field(default_factory=list)

    @classmethod
    def load(cls) -> Roll:
        if not _path().exists():
            raise Refusal("no roll has been planned in this run")
        return cls(**json.loads(_path().read_text(encoding="utf-8")))

    def save(self) -> None:
        write_on_controller(_path(), json.dumps(vars(self)))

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

    def turns(self, subjects: Sequence[Subject], records: dict[str, Record]) -> Iterator[Turn]:
        """`records` are those that the digest covers."""
        journals = {one.host.name: one.journal for one in subjects}
        for number, wave in enumerate(self.plan["waves"], 1):
            for name in wave["hosts"]:
                heading = Heading(roll=self.lock, plan=self.plan["digest"], record=records[name], canary=wave["canary"])
                label = self.label(number)
                yield Turn(name, label, wave["generation"], wave["resumed"], self.settings, heading, journals[name])


def begin(plan: Plan, subjects: Sequence[Subject], settings: Settings, lock_hosts: list[str], held: Held) -> Roll:
    """Every lock in `held` is that of a dead roll."""
    dead = {lock["id"]: lock for lock in held.values() if lock}
    lock = new_lock(lock_hosts, [one.host.name for one in subjects if one.host.failure])
    nodes = {one.host.name: one.node.name for one in subjects if one.node and one.counts}
    roll = Roll(plan, settings, lock, [lock["id"], *dead], nodes)
    for one in subjects:
        record = plan["hosts"][one.host.name]
        vanished = one.host.failure and any(one.host.name not in earlier["down"] for earlier in dead.values())
        # It may be in the middle of its turn, so going on could take a second domain out.
        if vanished or (one.is_unfinished and record["status"] != DUE):
            roll.fail(one.host.name, f"it has not come back from an earlier roll: {record['reason']}")
    roll.judge_failures()
    return roll


def label_of(waves: Sequence[Wave], number: int) -> str:
    wave = waves[number - 1]
    domain = (wave["domain"] or "").removeprefix(f"{wave['generation'].lower()}-")
    words = (wave["generation"], domain, "canary" * wave["canary"], "resumed" * wave["resumed"])
    return f"wave {number}/{len(waves)}, {' '.join(filter(None, words))}"
