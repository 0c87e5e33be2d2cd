"""Atomic changes to a host's files."""

from __future__ import annotations

import itertools
import os
import stat
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import PurePosixPath
from typing import Callable, Iterator, NamedTuple

from . import access
from .errors import os_failure
from .files import HostFiles


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def file_diff(path: str, before: str | None, after: str | None) -> dict[str, str]:
    def shown(text: str | None) -> str:
        return encode(text or "").decode("utf-8", "replace")

    return {
        "before_header": "/dev/null" if before is None else path,
        "after_header": "/dev/null" if after is None else path,
        "before": shown(before),
        "after": shown(after),
    }


def mode_of(files: HostFiles, path: str) -> int | None:
    mode = files.mode(path)
    return None if mode is None else stat.S_IMODE(mode)


def private_mode(files: HostFiles, source: str, copy: str) -> int:
    """Returns a mode that lets nobody read the copy who cannot read both files now."""
    folders = PurePosixPath(files.resolve(source)).parents
    mode = 0o666 if all((mode_of(files, str(folder)) or 0) & stat.S_IXOTH for folder in folders) else 0o600
    return mode & (mode_of(files, source) or mode) & (mode_of(files, copy) or mode)


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise os_failure(what, error) from error


class _Step(NamedTuple):
    what: str
    # Local paths. Without a target, the source is removed.
    source: str
    target: str | None


class Batch:
    """Changes that need no more disk space once they are all staged."""

    def __init__(self, files: HostFiles, leftovers: ExitStack) -> None:
        self._files, self._leftovers = files, leftovers
        self._steps: list[_Step] = []

    def write(self, path: str, text: str, like: str | None = None, mode: int | None = None) -> None:
        """Replaces or creates a file. Owner, ACL and default mode come from `like`, else the old file, else 0644."""
        files, what = self._files, f"cannot write {path}"
        is_vacated = any(step.source == files.local_entry(path) for step in self._steps)
        target = files.local_entry(path) if is_vacated else files.local(path)
        replaced = target if not is_vacated and files.exists(path) else None
        with _failing_as(what):
            self._make_folder(os.path.dirname(target))
            # Runtimes load every *.json and *.yaml of a CDI folder, dot files too, so the suffix matters.
            descriptor, staged = tempfile.mkstemp(prefix=".npufleet-", suffix=".tmp", dir=os.path.dirname(target))
            self._leftovers.callback(_try, os.unlink, staged)
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(encode(text))
                stream.flush()
                model = files.local(like) if like and files.exists(like) else None
                access.carry_over(descriptor, replaced, model, mode)
                os.fsync(descriptor)
        self._steps.append(_Step(what, staged, target))

    def remove(self, path: str) -> None:
        self._steps.append(_Step(f"cannot remove {path}", self._files.local_entry(path), None))

    def rename(self, path: str, new_path: str) -> None:
        source, target = map(self._files.local_entry, (path, new_path))
        self._steps.append(_Step(f"cannot move {path} to {new_path}", source, target))

    def _make_folder(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._make_folder(os.path.dirname(folder))
            # Jobs do not run as root, and hardened hosts have umask 077. A run could die before a later chmod.
            umask = os.umask(0o022)
            try:
                os.mkdir(folder, 0o755)
            finally:
                os.umask(umask)
            # Only an empty folder goes.
            self._leftovers.callback(_try, os.rmdir, folder)

    def commit(self) -> None:
        """Carries out the steps. If one fails, it undoes those since the last that replaced or removed a file."""
        with ExitStack() as undo:
            for what, source, target in self._steps:
                is_final = target is None or os.path.lexists(target)
                with _failing_as(what):
                    if target:
                        os.replace(source, target)
                    else:
                        os.unlink(source)
                if target and not is_final:
                    undo.callback(_try, os.replace, target, source)
                else:
                    undo.pop_all()
            undo.pop_all()
        for folder, what in {os.path.dirname(step.target or step.source): step.what for step in self._steps}.items():
            with _failing_as(what):
                _sync_folder(folder)


def _try(tidy: Callable[..., None], *paths: str) -> None:
    """Tidies up and ignores an error, which would hide the failure that came first."""
    with suppress(OSError):
        tidy(*paths)


@contextmanager
def batch(files: HostFiles) -> Iterator[Batch]:
    """Yields a batch, whose changes happen in order at the end of the block. If one cannot be staged, none does."""
    with ExitStack() as leftovers:
        changes = Batch(files, leftovers)
        yield changes
        changes.commit()
        leftovers.pop_all()


def write_atomically(files: HostFiles, path: str, text: str, like: str | None = None, mode: int | None = None) -> None:
    with batch(files) as changes:
        changes.write(path, text, like, mode)


def remove(files: HostFiles, path: str) -> None:
    with batch(files) as changes:
        changes.remove(path)


def rename(files: HostFiles, path: str, new_path: str) -> None:
    with batch(files) as changes:
        changes.rename(path, new_path)


def unused_name(files: HostFiles, path: str) -> str:
    """Returns `path`, or `path.N` with the lowest free N."""
    names = itertools.chain([path], (f"{path}.{number}" for number in itertools.count(1)))
    return next(name for name in names if not os.path.lexists(files.local_entry(name)))


def backup_name(files: HostFiles, path: str) -> str:
    return unused_name(files, f"{path}.npufleet-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}")


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
