"""A host's own account of its last roll."""

from __future__ import annotations

from .._host import locks, stored
from .._host.errors import Facts, HostError
from .._host.files import HostFiles

PATH = f"{stored.FOLDER}/rollout-journal.json"
_KEYS = ("roll", "plan", "record", "canary", "step", "state", "reason", "before")


def read(files: HostFiles) -> Facts | None:
    return stored.read(files, PATH, *_KEYS)


def write(files: HostFiles, journal: Facts, replaces: list[str], check_mode: bool) -> Facts:
    with locks.one_writer(files):
        before = read(files)
        if before and before["roll"]["id"] not in replaces:
            raise HostError(f"the roll {before['roll']['id']} from {before['roll']['controller']} has taken this host")
        return {**stored.replace(files, PATH, before, journal, check_mode), "journal": journal}
