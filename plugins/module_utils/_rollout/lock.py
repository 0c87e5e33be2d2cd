"""The file by which a roll keeps others out of the fleet."""

from __future__ import annotations

from .._host import locks, stored
from .._host.errors import Facts
from .._host.files import HostFiles

PATH = f"{stored.FOLDER}/rollout-lock.json"
SHAPE = {"id": str, "controller": str, "place": object, "pid": int, "started": str, "lock_hosts": list, "down": list}


def exchange(files: HostFiles, lock: Facts | None, replaces: list[str], check_mode: bool) -> Facts:
    """Sets or removes the lock, unless a roll outside `replaces` holds it. Returns the lock that then stands."""
    with locks.one_writer(files):
        before = stored.read(files, PATH, SHAPE)
        after = before if before and before["id"] not in replaces else lock
        return {**stored.replace(files, PATH, before, after, check_mode), "lock": after}
