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
from typing import Optional

from ...module_utils._facts.host import UnfinishedRoll
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import RUNNING, Journal
from ...module_utils._rollout.lock import Lock
from .._fleet.text import listed

# The lock of each lock host that has answered.
Held = Mapping[str, Optional[Lock]]
# The roles that change a host.
_WRITERS = {f"npufleet.ascend.{role}" for role in ("converge", "cdi", "hccn", "ranktable", "transport", "driver")}


def _place() -> str | None:
    """Where a process id means what it means here. Only Linux tells."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    return None


def lock_hosts(declared: Sequence[str], inventory: Collection[str], found: Iterable[Lock] = ()) -> list[str]:
    """`declared` is rollout_lock_hosts. The keepers of a lock that was `found` decide whether it still holds."""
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
    """A lock host that was away when its roll ended is outvoted."""
    if lock["id"] in take_over or _has_exited(lock):
        return False
    votes = [held[name] == lock for name in lock["lock_hosts"] if name in held]
    return 2 * sum(votes) >= len(votes)


def rivals(held: Held, journals: Iterable[Journal | None], take_over: Collection[str]) -> list[Lock]:
    """A roll from another inventory has other lock hosts, and shows only in the journals of its wave."""
    at_work = (journal["roll"] for journal in journals if journal and journal["state"] == RUNNING)
    return [lock for lock in (*filter(None, held.values()), *at_work) if is_live(lock, held, take_over)]


def kind_of(lock: Lock) -> str:
    """A burn-in and a repair put their name before the id."""
    return lock["id"].rpartition("-")[0] or "roll"


def refusal(lock: Lock) -> str:
    return (
        f"The {kind_of(lock)} {lock['id']}, started on {lock['controller']} at {lock['started']}, holds this fleet."
        f" If it has died, run again with rollout_take_over={lock['id']}"
    )


def answers(results: Sequence[Untyped]) -> Held:
    """From a loop of rollout_lock over the lock hosts."""
    return {result["item"]: result["lock"] for result in results if "lock" in result}


def require_an_answer(results: Sequence[Untyped]) -> None:
    if not answers(results):
        causes = "; ".join(f"{result['item']}: {result.get('msg')}" for result in results)
        raise Refusal(
            f"No host can keep the lock ({causes}). Another roll may be rebooting them."
            " If none is, name others in rollout_lock_hosts"
        )


def require_own(own: Lock, results: Sequence[Untyped]) -> None:
    """A lock host may come back in the middle of this roll with the lock of one that has ended."""
    require_an_answer(results)
    held = answers(results)
    others = rivals(held, (), [own["id"]]) if own in held.values() else filter(None, held.values())
    for lock in others:
        raise Refusal(refusal(lock))


def keep_writers_off(roll: UnfinishedRoll | None, roles: Collection[str], take_over: str | None) -> None:
    """`roles` are those that a probe serves. A host that has failed is the operator's to repair."""
    if roll is None or "npufleet.ascend.rollout" in roles or _WRITERS.isdisjoint(roles):
        return
    if roll["error"]:
        raise Refusal(f"it may be in the middle of a roll, so it was not changed: {roll['error']}")
    if roll["state"] == RUNNING and roll["id"] != take_over:
        raise Refusal(
            f"it is at the step {roll['step']} of the roll {roll['id']} from {roll['controller']},"
            " so it was not changed. If that roll has died, finish it with the playbook rollout,"
            f" or add rollout_take_over={roll['id']}"
        )
