"""Who holds the fleet, and whether that roll still runs."""

from __future__ import annotations

import hashlib
import os
import secrets
import socket
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal, Optional, TypedDict

from ...module_utils._facts.host import UnfinishedRoll
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import RUNNING, Journal
from ...module_utils._rollout.lock import Lock
from .._fleet.text import listed

# The lock of each lock host that has answered.
Held = Mapping[str, Optional[Lock]]
Holder = Literal["roll", "repair", "burn-in"]


class LockSettings(TypedDict):
    rollout_lock_hosts: list[str]
    rollout_take_over: str | None


class LockAnswer(TypedDict, total=False):
    """The lock that stands on a lock host, or why it did not say."""

    lock: Lock | None
    failure: str


class LockClaim(TypedDict):
    """The lock that a run wants to set."""

    lock: Lock
    # The ids of the locks that it may replace, with its own.
    replaces: list[str]
    # This run has the lock already, as a repair has during its burn-in, and keeps it afterwards.
    is_borrowed: bool
    # What the lock hosts have said before.
    answers: dict[str, LockAnswer]


def _place() -> str | None:
    """Returns the boot and the namespace in which our process id is valid. Only Linux tells."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    return None


def lock_hosts(declared: Sequence[str], inventory: Collection[str], found: Iterable[Lock] = ()) -> list[str]:
    """Returns rollout_lock_hosts, or else a few of the inventory and the keepers of each lock that was `found`."""
    if strangers := sorted(set(declared) - set(inventory)):
        raise Refusal(f"rollout_lock_hosts: the inventory has no {listed(strangers)}")
    names = sorted(inventory)
    # A rack that comes or goes can change all the first names, but hardly all of three that are scattered.
    scattered = sorted(names[3:], key=lambda name: hashlib.sha256(name.encode()).digest())[:3]
    keepers = set(names).intersection(name for lock in found for name in lock["lock_hosts"])
    return list(declared) or sorted({*names[:3], *scattered, *keepers})


def new_lock(lock_hosts: list[str], down: list[str]) -> Lock:
    return {
        # With a letter first, no YAML reader takes it for a number.
        "id": f"r{secrets.token_hex(4)}",
        "controller": socket.gethostname(),
        "place": _place(),
        # Actions run in a child of ansible-playbook.
        "pid": os.getppid(),
        "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "lock_hosts": lock_hosts,
        "down": down,
    }


def _has_exited(lock: Lock) -> bool:
    return bool(lock["place"]) and lock["place"] == _place() and not Path(f"/proc/{int(lock['pid'])}").exists()


def is_live(lock: Lock, held: Held, take_over: Collection[str]) -> bool:
    """Returns whether a lock still holds. A lock host that was away when its run ended is outvoted."""
    if lock["id"] in take_over or _has_exited(lock):
        return False
    votes = [held[name] == lock for name in lock["lock_hosts"] if name in held]
    return 2 * sum(votes) >= len(votes)


def rivals(held: Held, journals: Iterable[Journal | None], take_over: Collection[str]) -> list[Lock]:
    """Returns the live locks. A roll from another inventory has other lock hosts, and shows only in journals."""
    at_work = (journal["roll"] for journal in journals if journal and journal["state"] == RUNNING)
    return [lock for lock in (*filter(None, held.values()), *at_work) if is_live(lock, held, take_over)]


def kind_of(lock: Lock) -> str:
    """Returns the lock's holder. A burn-in and a repair put their name before the id."""
    return lock["id"].rpartition("-")[0] or "roll"


def refusal(lock: Lock) -> str:
    return (
        f"The {kind_of(lock)} {lock['id']}, started on {lock['controller']} at {lock['started']}, holds this fleet."
        f" If it has died, run again with rollout_take_over={lock['id']}"
    )


def held_by(answers: Mapping[str, LockAnswer]) -> Held:
    return {name: answer["lock"] for name, answer in answers.items() if "lock" in answer}


def require_an_answer(answers: Mapping[str, LockAnswer]) -> None:
    if not held_by(answers):
        causes = "; ".join(f"{name}: {answer['failure']}" for name, answer in answers.items())
        raise Refusal(
            f"No host can keep the lock ({causes}). Another roll may be rebooting them."
            " If none is, name others in rollout_lock_hosts"
        )


def claim(holder: Holder, answers: dict[str, LockAnswer], inventory: list[str], take_over: str | None) -> LockClaim:
    """Refuses if another run holds the fleet. A roll leaves that to its plan, which also reads the journals."""
    held = held_by(answers)
    found = list(filter(None, held.values()))
    # No host is in a roll's turn meanwhile, so the roll that finds this lock dead must miss none.
    own = new_lock(list(answers), inventory)
    if holder != "roll":
        require_an_answer(answers)
        for lock in found:
            if own["place"] and (lock["place"], lock["pid"]) == (own["place"], own["pid"]):
                return {"lock": lock, "replaces": [lock["id"]], "is_borrowed": True, "answers": answers}
            # A dead roll's lock tells the next roll which hosts have not come back, so it goes only on request.
            if kind_of(lock) == "roll":
                lock["place"] = None
        if live := rivals(held, (), [take_over or ""]):
            raise Refusal(refusal(live[0]))
        own["id"] = f"{holder}-{own['id'][1:]}"
    return {"lock": own, "replaces": [lock["id"] for lock in (own, *found)], "is_borrowed": False, "answers": answers}


def require_own(own: Lock, answers: Mapping[str, LockAnswer]) -> None:
    """Refuses unless the lock is ours. A lock host may come back with the lock of a run that has ended."""
    require_an_answer(answers)
    held = held_by(answers)
    if others := rivals(held, (), [own["id"]]) if own in held.values() else list(filter(None, held.values())):
        raise Refusal(refusal(others[0]))


def keep_writers_off(roll: UnfinishedRoll, take_over: str | None) -> None:
    """Refuses a host that a roll is at work on. One that has failed in a roll is the operator's to repair."""
    if roll["error"]:
        raise Refusal(f"it may be in the middle of a roll, so it was not changed: {roll['error']}")
    if roll["state"] == RUNNING and roll["id"] != take_over:
        raise Refusal(
            f"it is at the step {roll['step']} of the roll {roll['id']} from {roll['controller']},"
            " so it was not changed. If that roll has died, finish it with the playbook rollout,"
            f" or add rollout_take_over={roll['id']}"
        )
