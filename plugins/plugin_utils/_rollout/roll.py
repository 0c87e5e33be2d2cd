"""A roll in progress, as the controller keeps it between tasks. The hosts' journals outlive it; this does not."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...module_utils._host.errors import Facts, Refusal
from ...module_utils._rollout.journal import FAILED, RUNNING
from .._fleet.action import write_on_controller
from .._fleet.core import run_folder
from .._fleet.text import counted, listed
from . import gates
from .locks import new_lock
from .survey import DUE, Subject


def _path() -> Path:
    return run_folder() / "npufleet-roll.json"


@dataclass
class Roll:
    plan: Facts
    settings: Facts
    lock: Facts
    # The ids of the rolls whose locks and journals this one may replace, with its own.
    replaces: list[str]
    # By host: the name of its node, and what the digest covers.
    nodes: dict[str, str]
    records: dict[str, Facts]
    # The hosts that an earlier roll has gated, and that only await their release and soak.
    gated: list[str]
    # By host: its state, wave, reason, and versions before and after.
    outcomes: dict[str, Facts] = field(default_factory=dict)
    stopped: str | None = None
    stopped_generations: list[str] = field(default_factory=list)

    @classmethod
    def load(cls) -> Roll:
        if not _path().exists():
            raise Refusal("no roll has been planned in this run")
        return cls(**json.loads(_path().read_text(encoding="utf-8")))

    def save(self) -> None:
        write_on_controller(_path(), json.dumps(asdict(self)))

    def wave_of(self, name: str) -> Facts:
        waves = self.plan["waves"]
        number, wave = next((number, wave) for number, wave in enumerate(waves, 1) if name in wave["hosts"])
        return {**wave, "number": number, "label": f"wave {number}/{len(waves)}, {title(wave)}"}

    def in_state(self, *states: str) -> list[str]:
        return [name for name, outcome in self.outcomes.items() if outcome["state"] in states]

    def fail(self, name: str, reason: str) -> None:
        self.outcomes.setdefault(name, {}).update(state=FAILED, reason=reason)

    def judge_failures(self, wave: Facts | None = None) -> None:
        failed, allowed = self.in_state(FAILED), self.plan["max_failed"]
        if wave and wave["canary"] and set(failed) & set(wave["hosts"]):
            self.stopped_generations.append(wave["generation"])
        if len(failed) > allowed and not self.stopped:
            self.stopped = f"{listed(failed, 4)} failed, and rollout_max_failed allows {counted(allowed, 'host')}"

    def fitting(self, names: Iterable[str], down: set[str]) -> list[str]:
        """Those that can go now. A host that is down already takes no room."""
        room, admitted = self.plan["max_unavailable"] - len(down), []
        for name in names:
            if name in down or room > 0:
                admitted.append(name)
                room -= name not in down
        return admitted


def begin(
    plan: Facts,
    records: Facts,
    subjects: Sequence[Subject],
    settings: Facts,
    lock_hosts: list[str],
    held: Mapping[str, Facts | None],
) -> Roll:
    """Every lock in `held` is that of a dead roll."""
    dead = {lock["id"]: lock for lock in held.values() if lock}
    lock = new_lock(lock_hosts, [one.host.name for one in subjects if one.host.failure])
    passed = [
        one.host
        for one in subjects
        if one.journal
        and (one.journal["step"], one.journal["state"]) in (("release", RUNNING), ("soak", RUNNING))
        and not plan["hosts"][one.host.name]["work"]
    ]
    # A host may have broken since, and then takes its whole turn again.
    broken = gates.before(passed, {host.name: () for host in passed})
    gated = [host.name for host in passed if host.name not in broken]
    nodes = {one.host.name: one.node.name for one in subjects if one.node and one.counts}
    roll = Roll(plan, settings, lock, [lock["id"], *dead], nodes, records, gated)
    for one in subjects:
        record = plan["hosts"][one.host.name]
        vanished = one.host.failure and any(one.host.name not in earlier["down"] for earlier in dead.values())
        # It may be in the middle of its turn, so going on could take a second domain out.
        if vanished or (one.is_unfinished and record["status"] != DUE):
            roll.fail(one.host.name, f"it has not come back from an earlier roll: {record['reason']}")
    roll.judge_failures()
    return roll


def title(wave: Facts) -> str:
    generation, domain = wave["generation"], wave["domain"] or ""
    marks = (mark for mark in ("canary", "resumed") if wave[mark])
    return " ".join(filter(None, (generation, domain.removeprefix(f"{generation.lower()}-"), *marks)))
