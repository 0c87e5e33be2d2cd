"""The state machine of a host's turn: which step is next, and what the journal then says. It is all pure."""

from __future__ import annotations

from ...module_utils._host.errors import excerpt
from ...module_utils._rollout.journal import DEFERRED, DONE, FAILED, RUNNING, Heading, Journal, Step, is_unfinished
from .._fleet.host import Host
from . import gates
from .rollback import state_before
from .survey import work_of
from .targets import Target


def current_step(journal: Journal | None, roll_id: str) -> Step | None:
    """Returns the host's step in this roll, or None if the roll has not begun with it or has deferred it."""
    is_begun = journal and journal["roll"]["id"] == roll_id and journal["state"] != DEFERRED
    return Step(journal.get("repeats", journal["step"])) if journal and is_begun else None


def next_step(journal: Journal | None, roll_id: str, host: Host, target: Target) -> Step:
    """Returns the host's next step.

    A turn that was cut short starts again, as the host may have gone back to work. Only its gate is not repeated.
    """
    if current := current_step(journal, roll_id):
        return next((step for step in Step if step > current), Step.DONE)
    was_gated = journal and journal["state"] == RUNNING and Step.RELEASE <= Step(journal["step"]) < Step.DONE
    is_sound = was_gated and not work_of(host, target) and not gates.before([host], {host.name: ()})
    return Step.RELEASE if is_sound else Step.STAGE


def advanced(earlier: Journal | None, step: Step, heading: Heading, host: Host) -> tuple[Journal, bool]:
    """Returns the journal at a new step, and whether it starts afresh. Later attempts keep the first one's `before`."""
    kept = earlier if earlier and (is_unfinished(earlier) or current_step(earlier, heading["roll"]["id"])) else None
    # A step that is repeated must not make the host look untouched, nor a repeated turn look gated.
    reached = max(step, min(Step(kept["step"]), Step.CONVERGE)) if kept else step
    journal: Journal = {
        "roll": heading["roll"],
        "plan": heading["plan"],
        "record": heading["record"],
        "canary": heading["canary"],
        "step": reached.value,
        "state": DONE if step is Step.DONE else RUNNING,
        "reason": None,
        "before": kept["before"] if kept else state_before(host),
    }
    if reached is not step:
        journal["repeats"] = step.value
    return journal, not kept


def deferred(earlier: Journal, reason: str) -> Journal:
    """Returns the journal of a host that is back in service, with nothing but its packages staged."""
    return {**earlier, "step": Step.STAGE.value, "state": DEFERRED, "reason": excerpt(reason, 1000)}


def failed(earlier: Journal, reason: str, is_over: bool = True) -> Journal:
    """Returns the journal with a failure. Unless `is_over`, the state stays running, since a rollback follows."""
    return {**earlier, "state": FAILED if is_over else RUNNING, "reason": excerpt(reason, 1000)}
