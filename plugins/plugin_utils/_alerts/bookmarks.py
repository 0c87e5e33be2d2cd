"""alerts.json in gate_history: how far each target has been told."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from ...module_utils._host import locks
from ...module_utils._host.errors import Refusal
from .._fleet.sealed import SealedFile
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
                folder.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context((folder / ".alerts.lock").open("a"))
                locks.acquire(lock.fileno(), fcntl.LOCK_EX, 10 * SECONDS, f"another run has held {lock.name}")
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
