"""A host's own account of its last roll."""

from __future__ import annotations

from .._host import locks, stored
from .._host.errors import Facts, HostError
from .._host.files import HostFiles
from . import lock

PATH = f"{stored.FOLDER}/rollout-journal.json"
# In their order.
STEPS = ("stage", "drain", "install", "converge", "release", "soak", "done")
RUNNING, DONE, FAILED = "running", "done", "failed"
_SHAPE = {
    "roll": lock.SHAPE,
    "plan": str,
    "record": {"generation": str},
    "canary": bool,
    "step": list(STEPS),
    "state": [RUNNING, DONE, FAILED],
    "reason": object,
    "before": {"versions": {"driver": object, "firmware": object}, "signs_of_life": list, "ports": list},
}


def read(files: HostFiles) -> Facts | None:
    return stored.read(files, PATH, _SHAPE)


def write(files: HostFiles, journal: Facts, replaces: list[str], check_mode: bool) -> Facts:
    with locks.one_writer(files):
        before = read(files)
        if before and before["roll"]["id"] not in replaces:
            raise HostError(f"the roll {before['roll']['id']} from {before['roll']['controller']} has taken this host")
        return {**stored.replace(files, PATH, before, journal, check_mode), "journal": journal}
