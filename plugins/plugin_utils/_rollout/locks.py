"""Who holds the fleet, and whether that roll still runs."""

from __future__ import annotations

import os
import secrets
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from ...module_utils._host.errors import Facts, Refusal
from ...module_utils._rollout.journal import RUNNING


def _place() -> str | None:
    """Where a process id means what it means here. Only Linux tells."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    return None


def new_lock(lock_hosts: list[str], down: list[str]) -> Facts:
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


def _has_exited(lock: Facts) -> bool:
    return bool(lock["place"]) and lock["place"] == _place() and not Path(f"/proc/{int(lock['pid'])}").exists()


def is_live(lock: Facts, held: Mapping[str, Facts | None], take_over: Iterable[str]) -> bool:
    """`held` has the lock of each lock host that answered. One that was away when its roll ended is outvoted."""
    if lock["id"] in take_over or _has_exited(lock):
        return False
    votes = [(held[name] or {}).get("id") == lock["id"] for name in lock["lock_hosts"] if name in held]
    return 2 * sum(votes) >= len(votes)


def rivals(held: Mapping[str, Facts | None], journals: Iterable[Facts | None], take_over: Iterable[str]) -> list[Facts]:
    """A roll from another inventory has other lock hosts, and shows only in the journals of its wave."""
    at_work = (journal["roll"] for journal in journals if journal and journal["state"] == RUNNING)
    return [lock for lock in (*filter(None, held.values()), *at_work) if is_live(lock, held, list(take_over))]


def refusal(lock: Facts) -> str:
    return (
        f"The roll {lock['id']}, started on {lock['controller']} at {lock['started']}, holds this fleet."
        f" If it has died, run again with rollout_take_over={lock['id']}"
    )


def answers(results: Iterable[Facts]) -> dict[str, Facts | None]:
    """From a loop of rollout_lock over the lock hosts."""
    results = list(results)
    held = {result["item"]: result["lock"] for result in results if "lock" in result}
    if not held:
        causes = "; ".join(f"{result['item']}: {result.get('msg')}" for result in results)
        raise Refusal(f"No host can keep the lock ({causes}). Name others in rollout_lock_hosts")
    return held
