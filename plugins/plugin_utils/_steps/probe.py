"""Probes a host, and keeps its settings and facts in the store."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from typing import Literal

from ...module_utils._facts.host import NodeFacts
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Step
from .._ansible.actions import UnreachableError
from .._fleet.play import Play
from .._fleet.probes import PROBES, ROUND, current_round, probe_of, probe_question
from .._fleet.settings import HOST_ROLES, Settings
from .._fleet.store import Slot
from .._rollout.locks import LockSettings, keep_writers_off
from .._rollout.settings import Targets
from .._rollout.targets import Target, parse_targets
from .._rollout.turn import TURNS
from .step import SKIPPED, Result, fleet_step, host_step

# A change is refused in the middle of a roll. A roll lays the settings of the host's target over its variables.
# A gate on snapshots probes nothing.
Purpose = Literal["reading", "change", "roll", "none"]
# Takes the options of node_facts, and returns a result like that module's.
Gatherer = Callable[[Untyped], Untyped]
PURPOSE = Slot[Purpose]("purpose of the probe")


def targets_of(play: Play) -> dict[str, Target]:
    return parse_targets(play.read(Targets)["rollout_targets"])


@fleet_step
def begin(play: Play, *, purpose: Purpose) -> Result:
    """Starts a new round, so that no earlier probe can stand in for one that Ansible skips or breaks off."""
    ROUND.put(current_round() + 1)
    PURPOSE.put(purpose)
    return {}


@host_step
def attempt(play: Play) -> Result:
    """Takes its purpose from `begin`, since a template in its task would be compiled for each host."""
    purpose = PURPOSE.get()
    return SKIPPED if purpose == "none" else run(play, purpose)


@host_step
def host(play: Play, *, purpose: Purpose) -> Result:
    """Also sets the facts, for a user's own tasks. Ansible copies them for each later task."""
    result = run(play, purpose)
    if facts := probe_of(play.host_name).get("facts"):
        result["ansible_facts"] = {**result.get("ansible_facts", {}), **facts}
    return result


def run(play: Play, purpose: Purpose, gather: Gatherer | None = None) -> Untyped:
    """Stores the host's settings and facts, or why there are none, and returns the task's result."""
    asked_at, turn = time.time(), TURNS.find(play.host_name)
    # The site's tasks in this run's roll may use our roles.
    if turn and turn.step not in (None, Step.DONE) and not turn.has_stopped:
        purpose = "roll"
    try:
        settings, facts, result = _ask(play, purpose, gather)
    except Refusal as error:
        is_unreachable = isinstance(error, UnreachableError)
        PROBES.put({"failure": str(error), "is_unreachable": is_unreachable, "round": current_round()}, play.host_name)
        return {"unreachable" if is_unreachable else "failed": True, "msg": str(error)}
    PROBES.put({"settings": settings, "facts": facts, "asked_at": asked_at, "round": current_round()}, play.host_name)
    return result


def _ask(play: Play, purpose: Purpose, gather: Gatherer | None) -> tuple[Settings, NodeFacts, Untyped]:
    """Also returns the rest of the module's result, such as the interpreter that Ansible has found."""
    settings = play.read_checked(Settings, HOST_ROLES)
    targets = targets_of(play) if purpose == "roll" or settings["probe_use_targets"] else {}
    asked = probe_question(settings, play.is_check)
    result = gather(asked) if gather else play.call("node_facts", asked)
    facts: NodeFacts = json.loads(result.pop("text"))
    if purpose == "change" and (roll := facts["npufleet_host"]["unfinished_roll"]):
        keep_writers_off(roll, play.read(LockSettings)["rollout_take_over"])
    target = targets.get(facts["npufleet_npu"]["generation"])
    if target and target.settings:
        settings = {**play.read_checked(Settings, HOST_ROLES, target.settings), "from_target": target.settings}
        if probe_question(settings, play.is_check) != asked:
            facts = json.loads(play.call("node_facts", probe_question(settings, play.is_check))["text"])
    return settings, facts, result
