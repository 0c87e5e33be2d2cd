"""What a host's journal says after each step."""

from __future__ import annotations

from ...module_utils._host.errors import Facts, excerpt
from ...module_utils._rollout.journal import DONE, FAILED, RUNNING, STEPS
from .._fleet.host import Host
from .roll import Roll
from .rollback import state_before


def advanced(earlier: Facts | None, step: str, roll: Roll, host: Host) -> tuple[Facts, bool]:
    """The journal, and whether it starts afresh. The state before the first attempt holds for all later ones."""
    is_own = bool(earlier and earlier["roll"]["id"] == roll.lock["id"])
    unfinished = earlier if earlier and (is_own or earlier["step"] not in (STEPS[0], STEPS[-1])) else None
    if unfinished:
        # A step that is repeated must not make the host look untouched, nor a repeated turn look gated.
        reached = min(unfinished["step"], "converge", key=STEPS.index)
        step = max(step, reached, key=STEPS.index)
    journal = {
        "roll": roll.lock,
        "plan": roll.plan["digest"],
        "record": roll.records[host.name],
        "canary": roll.wave_of(host.name)["canary"],
        "step": step,
        "state": DONE if step == STEPS[-1] else RUNNING,
        "reason": None,
        "before": unfinished["before"] if unfinished else state_before(host),
    }
    return journal, not unfinished


def failed(earlier: Facts, reason: str) -> Facts:
    return {**earlier, "state": FAILED, "reason": excerpt(reason, 1000)}
