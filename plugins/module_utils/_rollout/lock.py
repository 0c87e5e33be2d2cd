"""The file by which a roll keeps others out of the fleet."""

from __future__ import annotations

from typing import cast

from .._facts.typed import TypedDict, Untyped
from .._host import locks, stored
from .._host.files import HostFiles

PATH = f"{stored.FOLDER}/rollout-lock.json"
SHAPE = {"id": str, "controller": str, "place": object, "pid": int, "started": str, "lock_hosts": list, "down": list}


class Lock(TypedDict):
    id: str
    controller: str
    # The boot and namespace in which `pid` is the roll's process.
    place: str | None
    pid: int
    started: str
    lock_hosts: list[str]
    # The hosts that were unreachable before the roll began.
    down: list[str]


def exchange(files: HostFiles, lock: Lock | None, replaces: list[str], check_mode: bool) -> Untyped:
    """Sets or removes the lock, unless a roll outside `replaces` holds it. Returns the lock that then stands."""
    with locks.one_writer(files):
        before = cast("Lock | None", stored.read(files, PATH, SHAPE))
        after = before if before and before["id"] not in replaces else lock
        return {**stored.replace(files, PATH, before, after, check_mode), "lock": after}
