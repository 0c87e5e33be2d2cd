"""Atomic changes to a host's files."""

from __future__ import annotations

import itertools
import os
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import PurePosixPath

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
    """A mode that lets nobody read the copy who cannot read both files now."""
    folders = PurePosixPath(files.resolve(source)).parents
    mode = 0o666 if all((mode_of(files, str(folder)) or 0) & stat.S_IXOTH for folder in folders) else 0o600
    return mode & (mode_of(files, source) or mode) & (mode_of(files, copy) or mode)


def write_atomically(files: HostFiles, path: str, text: str, like: str | None = None, mode: int | None = None) -> None:
    """Replace or create a file. It takes owner and, by default, mode from `like`, else from itself, else 0644."""
    target = files.local(path)
    model = next((files.local(other) for other in (like, path) if other and files.exists(other)), None)
    try:
        _make_folder(os.path.dirname(target))
        # Runtimes load every *.json and *.yaml of a CDI folder, dot files too, so the suffix matters.
        descriptor, staged = tempfile.mkstemp(prefix=".npufleet-", suffix=".tmp", dir=os.path.dirname(target))
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(encode(text))
                stream.flush()
                _copy_access(descriptor, model, mode)
                os.fsync(descriptor)
            os.replace(staged, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(staged)
        _sync_folder(os.path.dirname(target))
    except OSError as error:
        raise os_failure(f"cannot write {path}", error) from error


def remove(files: HostFiles, path: str) -> None:
    try:
        os.unlink(files.local_entry(path))
    except OSError as error:
        raise os_failure(f"cannot remove {path}", error) from error


def rename(files: HostFiles, path: str, new_path: str) -> None:
    try:
        os.rename(files.local_entry(path), files.local_entry(new_path))
    except OSError as error:
        raise os_failure(f"cannot move {path} to {new_path}", error) from error


def unused_name(files: HostFiles, path: str) -> str:
    """`path`, or `path.N` with the lowest free N."""
    names = itertools.chain([path], (f"{path}.{number}" for number in itertools.count(1)))
    return next(name for name in names if not os.path.lexists(files.local_entry(name)))


def backup_name(files: HostFiles, path: str) -> str:
    return unused_name(files, f"{path}.npufleet-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}")


def _make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder))
        os.mkdir(folder)
        # Jobs do not run as root, and hardened hosts have umask 077.
        os.chmod(folder, 0o755)


def _copy_access(descriptor: int, model: str | None, mode: int | None) -> None:
    if model is None:
        os.fchmod(descriptor, mode or 0o644)
        return
    status = os.stat(model)
    if os.geteuid() == 0:
        os.fchown(descriptor, status.st_uid, status.st_gid)
    os.fchmod(descriptor, mode or stat.S_IMODE(status.st_mode))


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
