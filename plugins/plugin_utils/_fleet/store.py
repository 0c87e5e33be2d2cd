"""The run's store: all state that passes between tasks.

Ansible runs each task in a process of its own, and a registered variable costs time and memory for every host.
So the store is a folder of JSON files on the controller. Only this login can enter it, and it ends with the run.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

from ...module_utils._host.errors import Refusal
from .._ansible.actions import run_folder

T = TypeVar("T")


class Slot(Generic[T]):
    """A typed place in the store. It has one value for the run, or one for each key, such as a host's name."""

    def __init__(self, name: str, restore: Callable[[Any], T] | None = None) -> None:
        # An object is saved as its attributes, and a set as a list. `restore` rebuilds such a value.
        self._name, self._restore = name, restore

    @property
    def _folder(self) -> Path:
        return run_folder() / "npufleet" / self._name

    def _path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()

    def find(self, key: str = "") -> T | None:
        try:
            saved: T = json.loads(self._path(key).read_bytes())
        except FileNotFoundError:
            return None
        return self._restore(saved) if self._restore else saved

    def get(self, key: str = "") -> T:
        found = self.find(key)
        if found is None:
            raise Refusal(f"no earlier task of this run has left the {self._name} that this one needs")
        return found

    def put(self, value: T, key: str = "") -> None:
        staged = self._folder / f"staged-{os.getpid()}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            staged.write_text(json.dumps(value, default=_as_json), encoding="utf-8")
            staged.replace(self._path(key))
        except OSError as error:
            raise Refusal(f"cannot write to {self._folder} on the controller: {error.strerror}") from error

    @contextmanager
    def changing(self, key: str = "") -> Iterator[T]:
        """Saves the value again, unless the block raises."""
        value = self.get(key)
        yield value
        self.put(value, key)

    def find_each(self, keys: Iterable[str]) -> dict[str, T]:
        return {key: value for key in keys if (value := self.find(key)) is not None}

    def take_each(self, keys: Iterable[str]) -> dict[str, T]:
        """Returns the values and removes them, so that no later task takes them for new ones."""
        found = self.find_each(keys)
        self.drop(*found)
        return found

    def drop(self, *keys: str) -> None:
        for key in keys:
            self._path(key).unlink(missing_ok=True)

    def clear(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)


def _as_json(value: object) -> object:
    return sorted(value) if isinstance(value, set) else vars(value)
