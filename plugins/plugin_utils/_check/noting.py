"""Keeps what a run has seen for the next gate. A process of its own writes it, so that no disk can hold the check."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Callable

from ...module_utils._facts.node_check import Symptom
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.files import HostFiles
from ...module_utils._node_check import episodes
from .apart import Apart

if TYPE_CHECKING:
    from .sight import Sight

_MOST_SECONDS = 1


def _keep_apart(files: HostFiles, look: Callable[[], episodes.Look], seconds: float) -> str | None:
    """Returns why the record is not up to date, or None. A writer that is late goes on alone."""

    def keep() -> Untyped:
        look().keep(files)
        return {"failure": None}

    try:
        answer = Apart(keep).answer(seconds)
    except OSError as error:
        return f"cannot start the writer of {episodes.PATH}: {error.strerror}"
    return answer["failure"] if answer else f"{episodes.PATH} was not written in time"


def _own_fault(why: str, is_quick: bool) -> episodes.Look:
    fault: Symptom = {
        "rule": episodes.OWN_FAULT,
        "part": None,
        "serial": None,
        "code": None,
        "cause": why,
        "incident": None,
    }
    return episodes.Look([fault], lambda __: False, is_quick, time.monotonic())


def note_own_fault(root: str, why: str, is_quick: bool) -> None:
    """It does not wait, since the check's time may be over."""
    _keep_apart(HostFiles(root), partial(_own_fault, why, is_quick), 0)


def _look(sight: Sight, is_quick: bool, began: float) -> episodes.Look:
    if sight.own_fault:
        return _own_fault(sight.own_fault, is_quick)
    from .faults import faults_in, is_gone

    return episodes.Look(list(faults_in(sight)), partial(is_gone, sight), is_quick, began)


def noted(sight: Sight, files: HostFiles, is_quick: bool, began: float, deadline: float) -> Sight:
    """Returns the sight. If the record lacks it, the reason is among what was left out. The times are monotonic."""
    has_codes = any(chip["error_codes"] for chip in sight.host.npu.get("devices", ()))
    if not (sight.blocking or sight.own_fault or has_codes) and episodes.is_at_rest(files):
        return sight
    seconds = min(_MOST_SECONDS, (deadline - time.monotonic()) / 3)
    trouble = _keep_apart(files, partial(_look, sight, is_quick, began), seconds)
    if not trouble:
        return sight
    return replace(
        sight, left_out=[*sight.left_out, {"rule": "node-check-seen", "reason": trouble, "hosts": [sight.host.name]}]
    )
