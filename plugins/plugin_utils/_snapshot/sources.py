"""Finds the snapshots that a variable names."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from pathlib import Path

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._fleet.files import read_on_controller
from .format import ARTIFACT_PREFIX, SnapshotEntry, newest, unpack

ARTIFACTS = "artifacts"


def read_snapshots(sources: list[str], task_vars: Untyped) -> dict[str, SnapshotEntry]:
    return newest(found for source in sources for found in _texts(source.strip(), task_vars))


def is_snapshot(variable: str) -> bool:
    return variable.startswith(ARTIFACT_PREFIX)


def paths_of(source: str) -> list[Path]:
    """Returns a folder's snapshots, the named file, or the files that match a pattern."""
    path = Path(source).expanduser()
    if path.is_dir():
        return sorted(path.glob("snapshot-*.json"))
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))


def _texts(source: str, task_vars: Untyped) -> Iterator[tuple[str, str]]:
    if source == ARTIFACTS:
        yield from ((key, unpack(key, task_vars[key])) for key in sorted(filter(is_snapshot, task_vars)))
        return
    paths = paths_of(source)
    if not paths:
        raise Refusal(f"there is no snapshot at {Path(source).expanduser().absolute()}")
    yield from ((str(found), read_on_controller(found)) for found in paths)
