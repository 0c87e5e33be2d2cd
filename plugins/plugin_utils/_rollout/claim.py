"""How a burn-in and a repair use the roll's lock."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.lock import Lock
from . import locks


class Claim(TypedDict):
    lock: Lock
    replaces: list[str]
    # False where this run, such as a repair, has held it before and goes on.
    is_new: bool


def claim(kind: str, results: Sequence[Untyped], inventory: list[str], take_over: str | None) -> Claim:
    """`results` are from a loop of rollout_lock over the lock hosts."""
    locks.require_an_answer(results)
    held = locks.answers(results)
    # No host is in a roll's turn meanwhile, so the roll that finds this lock dead must miss none.
    own = locks.new_lock([result["item"] for result in results], inventory)
    for lock in filter(None, held.values()):
        if own["place"] and (lock["place"], lock["pid"]) == (own["place"], own["pid"]):
            return {"lock": lock, "replaces": [lock["id"]], "is_new": False}
    own["id"] = f"{kind}-{own['id'][1:]}"
    for lock in filter(None, held.values()):
        # A dead roll's lock tells the next roll which hosts have not come back, so it goes only on request.
        if locks.kind_of(lock) == "roll":
            lock["place"] = None
    for rival in locks.rivals(held, (), [take_over or ""]):
        raise Refusal(locks.refusal(rival))
    return {"lock": own, "replaces": [own["id"], *(lock["id"] for lock in held.values() if lock)], "is_new": True}
