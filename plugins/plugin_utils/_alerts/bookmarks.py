"""alerts.json in gate_history: how far each target has been told."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from ...module_utils._host.errors import Refusal
from .._fleet.sealed import SealedFile, locked
from .news import Bookmark, Matter
from .targets import SECONDS

FILE = SealedFile("alerts.json", "npufleet-alerts", 1, "targets")


def read(folder: Path) -> dict[str, Bookmark]:
    return {
        key: cast(Bookmark, {name: [Matter(*row) for row in rows] for name, rows in mark.items()})
        for key, mark in (FILE.read(folder) or {}).items()
    }


@contextmanager
def changing(folder: Path, is_check: bool, troubles: list[str]) -> Iterator[dict[str, Bookmark]]:
    """Holds a lock of its own, so that two runs send once, and no gate waits for a slow service."""
    with ExitStack() as stack:
        marks = {}
        try:
            if not is_check:
                stack.enter_context(locked(folder / ".alerts.lock", 10 * SECONDS))
            marks = read(folder)
        except OSError as error:
            troubles.append(f"cannot write to {folder}: {error.strerror}")
        except Refusal as error:
            troubles.append(str(error))
        before = dict(marks)
        yield marks
        try:
            if marks != before and not is_check:
                FILE.write(folder, marks)
        except Refusal as error:
            troubles.append(str(error))
