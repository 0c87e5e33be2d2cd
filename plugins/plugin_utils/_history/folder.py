"""The folder of gate_history. Each record has a file of its own, so runs at the same time need no lock."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

_NAME = re.compile(r"gate-([0-9T.]{22}Z)-[0-9a-f]{12}\.jsonl\.gz")
_TIME = "%Y%m%dT%H%M%S.%f%z"


def records(folder: Path) -> list[tuple[datetime, Path]]:
    """Returns the time and path of each record, newest first. Any other file in the folder is the user's."""
    if not folder.exists():
        return []
    found = []
    for path in folder.iterdir():
        if (match := _NAME.fullmatch(path.name)) and path.is_file():
            with suppress(ValueError):
                found.append((datetime.strptime(match[1], _TIME).astimezone(timezone.utc), path))
    return sorted(found, reverse=True)


def add(folder: Path, read: datetime, hosts: Collection[str], content: bytes) -> None:
    """Writes a record. A snapshot that is judged again replaces its own."""
    digest = hashlib.sha256(repr(sorted(hosts)).encode()).hexdigest()[:12]
    name = f"gate-{read.astimezone(timezone.utc):%Y%m%dT%H%M%S.%f}Z-{digest}.jsonl.gz"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".npufleet-", dir=folder) as staging:
        with Path(staging, name).open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(stream.name, folder / name)


def prune(folder: Path, oldest: datetime, days: int) -> None:
    """Deletes old records. Only days on which a gate has run count, so a clock that jumps ahead deletes none."""
    found = records(folder)
    kept = sorted({time.date() for time, __ in found})[-days:]
    for time, path in found:
        if time < oldest and time.date() not in kept:
            path.unlink(missing_ok=True)
