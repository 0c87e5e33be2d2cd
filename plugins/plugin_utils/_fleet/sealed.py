"""A JSON file of gate_history with a format, a schema and a digest of its content."""

from __future__ import annotations

import fcntl
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._host import locks
from ...module_utils._host.errors import Refusal
from .files import read_on_controller, write_on_controller


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[None]:
    """Keeps other runs from the file that this lock stands for. It makes the folder if there is none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        locks.acquire(lock.fileno(), fcntl.LOCK_EX, seconds, f"another run has held {path}")
        yield


class SealedFile(NamedTuple):
    name: str
    format: str
    schema: int
    # The key of its content.
    key: str

    def read(self, folder: Path) -> Any:
        """Returns the content, or None if there is no file yet."""
        path = folder / self.name
        try:
            if not path.exists():
                return None
            found = json.loads(read_on_controller(path))
        except OSError as error:
            raise Refusal(f"cannot read {folder}: {error.strerror}") from error
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict) or found.get("format") != self.format:
            raise Refusal(f"{path} is damaged")
        if found.get("schema") != self.schema:
            raise Refusal(f"{path} has schema {found.get('schema')!r}, and this release reads {self.schema}")
        if found.get("digest") != _digest(found.get(self.key)):
            raise Refusal(f"{path} was damaged or edited")
        return found[self.key]

    def write(self, folder: Path, content: object) -> None:
        whole = {"format": self.format, "schema": self.schema, "digest": _digest(content), self.key: content}
        write_on_controller(folder / self.name, json.dumps(whole))
