"""Copies of the files that a roll may change. They can hold secrets, so they never leave the host."""

from __future__ import annotations

import hashlib

from .._host import locks, stored, writing
from .._host.errors import Refusal
from .._host.files import HostFiles, UnusableFileError

_FOLDER = f"{stored.FOLDER}/before"
_INDEX = f"{_FOLDER}/index.json"


def _copy_of(path: str) -> str:
    return f"{_FOLDER}/{hashlib.sha256(writing.encode(path)).hexdigest()[:16]}"


def keep(files: HostFiles, paths: list[str]) -> None:
    modes = {}
    for path in paths:
        try:
            text = files.read_exact(path)
        except UnusableFileError:
            # No reader could use it, so nobody wants it back.
            continue
        if text is not None:
            writing.write_atomically(files, _copy_of(path), text, like=path, mode=0o600)
        modes[path] = writing.mode_of(files, path)
    stored.write(files, _INDEX, {"modes": modes})


def restore(files: HostFiles, check_mode: bool) -> list[str]:
    """Returns the paths that differed."""
    with locks.one_writer(files):
        index = stored.read(files, _INDEX, {"modes": dict})
        if index is None:
            raise Refusal(f"{_INDEX} is missing, so there are no files to restore")
        texts = {
            path: None if mode is None else files.read_exact(_copy_of(path)) for path, mode in index["modes"].items()
        }
        for path, text in texts.items():
            if text is None and index["modes"][path] is not None:
                raise Refusal(f"the copy of {path} is missing from {_FOLDER}, so no file was restored")
        changed = {path: text for path, text in texts.items() if text != files.read_exact(path)}
        if check_mode:
            return list(changed)
        for path, text in changed.items():
            if text is None:
                writing.remove(files, path)
            else:
                # A file that is still there has its own owner and ACL, which a copy of release 0.1.0 lacks.
                like = None if files.exists(path) else _copy_of(path)
                writing.write_atomically(files, path, text, like=like, mode=index["modes"][path])
        return list(changed)
