"""The one lock by which a roll, a repair and a burn-in keep each other out of the fleet."""

from __future__ import annotations

from contextlib import suppress
from typing import TypedDict

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.lock import Lock
from .._fleet.play import Play
from .._fleet.store import Slot
from .._rollout import locks
from .._rollout.locks import Holder, LockAnswer, LockClaim, LockSettings
from .step import SKIPPED, Result, fleet_step, host_step


class LockRequest(TypedDict):
    """The options of the module that each lock host runs next. Without either, it only reads."""

    lock: Lock | None
    replaces: list[str]


KEEPERS = Slot[list[str]]("lock hosts")
REQUEST = Slot[LockRequest]("request to the lock hosts")
# The innermost comes last, since a repair may run a burn-in.
CLAIMS = Slot[list[LockClaim]]("claims to the lock")
# By host: the lock that a search has found there, and its answer as a lock host.
FOUND = Slot[Lock]("lock that was found")
ANSWERS = Slot[LockAnswer]("lock host's answer")


@host_step
def search(play: Play) -> Result:
    """The default lock hosts follow from the inventory, which may have changed since a lock was taken."""
    if play.read(LockSettings)["rollout_lock_hosts"]:
        return SKIPPED
    # The probe reports a host that does not answer, and `claim` a lock host.
    with suppress(Refusal):
        if lock := play.call_in_root("_rollout_lock", {})["lock"]:
            FOUND.put(lock, play.host_name)
    return {}


@fleet_step
def choose(play: Play) -> Result:
    declared, found = play.read(LockSettings)["rollout_lock_hosts"], FOUND.take_each(play.hosts)
    KEEPERS.put(keepers := locks.lock_hosts(declared, play.inventory, found.values()))
    REQUEST.put({"lock": None, "replaces": []})
    ANSWERS.clear()
    return {"hosts": keepers}


@host_step
def ask(play: Play, *, keeper: str) -> Result:
    """Its task is delegated to `keeper`. The lock is gone when the run ends, so it counts as no change."""
    try:
        result = play.call("_rollout_lock", {"root": play.root_of(keeper), **REQUEST.get()})
    except Refusal as error:
        ANSWERS.put({"failure": str(error)}, keeper)
        raise
    ANSWERS.put({"lock": result["lock"]}, keeper)
    return {}


def take_answers() -> dict[str, LockAnswer]:
    keepers = KEEPERS.get()
    answers = ANSWERS.take_each(keepers)
    return {name: answers.get(name, LockAnswer(failure="its task did not finish")) for name in keepers}


def hold(claims: list[LockClaim]) -> None:
    """From now on, each question to the lock hosts sets the lock of the last claim."""
    CLAIMS.put(claims)
    REQUEST.put({"lock": claims[-1]["lock"], "replaces": claims[-1]["replaces"]})


@fleet_step
def claim(play: Play, *, holder: Holder) -> Result:
    found = locks.claim(holder, take_answers(), play.inventory, play.read(LockSettings)["rollout_take_over"])
    hold([*(CLAIMS.find() or ()), found] if found["is_borrowed"] else [found])
    return {}


@fleet_step
def confirm(play: Play) -> Result:
    """Refuses if another run was quicker. In check mode, each lock host only says which lock would stand."""
    locks.require_own(CLAIMS.get()[-1]["lock"], take_answers())
    return {}


@fleet_step
def give_up(play: Play) -> Result:
    """Makes the next question to the lock hosts remove the lock, unless an outer claim keeps it."""
    *outer, own = CLAIMS.get()
    if outer:
        hold(outer)
    else:
        CLAIMS.clear()
        REQUEST.put({"lock": None, "replaces": own["replaces"]})
    return {}
