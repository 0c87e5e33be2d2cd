"""A host's own account of its last roll."""

from __future__ import annotations

from enum import Enum
from functools import total_ordering
from typing import cast

from .._facts.host import UnfinishedRoll
from .._facts.typed import NotRequired, TypedDict, Untyped
from .._host import locks, stored
from .._host.errors import Refusal
from .._host.files import HostFiles
from . import lock

PATH = f"{stored.FOLDER}/rollout-journal.json"
RUNNING, DONE, FAILED, DEFERRED = "running", "done", "failed", "deferred"


@total_ordering
class Step(Enum):
    """The steps of a host's turn, in their order."""

    STAGE = "stage"
    DRAIN = "drain"
    INSTALL = "install"
    CONVERGE = "converge"
    RELEASE = "release"
    SOAK = "soak"
    DONE = "done"

    def __lt__(self, other: Step) -> bool:
        return STEP_NAMES.index(self.value) < STEP_NAMES.index(other.value)


STEP_NAMES = [step.value for step in Step]


class PlannedHost(TypedDict):
    """A host as a plan found it."""

    generation: str | None
    domain: str | None
    status: str
    reason: str | None
    down: bool
    work: list[str]
    versions: dict[str, str | None] | None
    # A digest of its packages and settings.
    target: str | None


class Before(TypedDict):
    versions: dict[str, str | None]
    signs_of_life: list[str]
    # Options of the module hccn.
    ports: list[Untyped]


class Heading(TypedDict):
    """What stays the same through a turn."""

    roll: lock.Lock
    # The plan's digest.
    plan: str
    record: PlannedHost
    canary: bool


class Journal(Heading):
    step: str
    # The earlier step that a resumed turn is taking again.
    repeats: NotRequired[str]
    state: str
    reason: str | None
    before: Before


_SHAPE = {
    "roll": lock.SHAPE,
    "plan": str,
    "record": {"generation": str},
    "canary": bool,
    "step": STEP_NAMES,
    "state": [RUNNING, DONE, FAILED, DEFERRED],
    "reason": object,
    "before": {"versions": {"driver": object, "firmware": object}, "signs_of_life": list, "ports": list},
}


def is_unfinished(journal: Journal) -> bool:
    """Returns whether the host has been taken out of service, and has not finished its soak."""
    return Step.STAGE < Step(journal["step"]) < Step.DONE


def read(files: HostFiles) -> Journal | None:
    return cast("Journal | None", stored.read(files, PATH, _SHAPE))


def write(files: HostFiles, journal: Journal, replaces: list[str], check_mode: bool) -> Untyped:
    with locks.one_writer(files):
        before = read(files)
        if before and before["roll"]["id"] not in replaces:
            raise Refusal(f"the roll {before['roll']['id']} from {before['roll']['controller']} has taken this host")
        return stored.replace(files, PATH, before, journal, check_mode)


def unfinished_roll(files: HostFiles) -> UnfinishedRoll | None:
    """Returns the roll that has taken the host out. A damaged journal harms no job, so it is no probe error."""
    try:
        journal = read(files)
    except Refusal as error:
        return {"id": None, "controller": None, "step": None, "state": None, "error": str(error)}
    if journal is None or not is_unfinished(journal):
        return None
    roll, step, state = journal["roll"], journal["step"], journal["state"]
    return {"id": roll["id"], "controller": roll["controller"], "step": step, "state": state, "error": None}
