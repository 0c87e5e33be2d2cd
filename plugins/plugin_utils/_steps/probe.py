"""Probes a host, and keeps its settings and facts in the store."""

from __future__ import annotations

import time
from typing import Literal

from ...module_utils._facts.host import NodeFacts
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Step
from .._ansible.actions import UnreachableError
from .._fleet.play import Play
from .._fleet.probes import PROBES, probe_question
from .._fleet.settings import ALL_ROLES, HOST_ROLES, Settings, options
from .._rollout.locks import LockSettings, keep_writers_off
from .._rollout.settings import Targets
from .._rollout.targets import Target, parse_targets
from .._rollout.turn import TURNS
from .step import Result, fleet_step, host_step

# A change is refused in the middle of a roll. A roll lays the settings of the host's target over its variables.
Purpose = Literal["reading", "change", "roll"]

# Read before Ansible forks, so that each host's worker finds it in the cache.
options(ALL_ROLES)


def targets_of(play: Play) -> dict[str, Target]:
    return parse_targets(play.read(Targets)["rollout_targets"])


@fleet_step
def forget(play: Play) -> Result:
    """No earlier probe may stand in for one that Ansible skips or breaks off."""
    PROBES.drop(*play.batch)
    return {}


@host_step
def host(play: Play, *, purpose: Purpose = "reading", set_facts: bool = False) -> Result:
    """Stores the host's settings and facts, or why there are none. Another step may call it, and ignore the result."""
    asked_at, turn = time.time(), TURNS.find(play.host_name)
    # The site's tasks in this run's roll may use our roles.
    if turn and turn.step not in (None, Step.DONE) and not turn.has_stopped:
        purpose = "roll"
    try:
        settings, result = _ask(play, purpose)
    except Refusal as error:
        is_unreachable = isinstance(error, UnreachableError)
        PROBES.put({"failure": str(error), "is_unreachable": is_unreachable}, play.host_name)
        return {"unreachable" if is_unreachable else "failed": True, "msg": str(error)}
    found = result["ansible_facts"]
    facts = NodeFacts(
        npufleet_npu=found["npufleet_npu"], npufleet_rdma=found["npufleet_rdma"], npufleet_host=found["npufleet_host"]
    )
    PROBES.put({"settings": settings, "facts": facts, "asked_at": asked_at}, play.host_name)
    # Ansible copies a host's facts for each of its later tasks. What is left is its own, such as the interpreter.
    return {**result, "ansible_facts": {key: found[key] for key in found if set_facts or key not in facts}}


def _ask(play: Play, purpose: Purpose) -> tuple[Settings, Untyped]:
    settings = play.read_checked(Settings, HOST_ROLES)
    targets = targets_of(play) if purpose == "roll" or settings["probe_use_targets"] else {}
    asked = probe_question(settings, play.is_check)
    result = play.call("node_facts", asked)
    facts = result["ansible_facts"]
    if purpose == "change" and (roll := facts["npufleet_host"]["unfinished_roll"]):
        keep_writers_off(roll, play.read(LockSettings)["rollout_take_over"])
    target = targets.get(facts["npufleet_npu"]["generation"])
    if target and target.settings:
        settings = {**play.read_checked(Settings, HOST_ROLES, target.settings), "from_target": target.settings}
        if probe_question(settings, play.is_check) != asked:
            result = play.call("node_facts", probe_question(settings, play.is_check))
    return settings, result
