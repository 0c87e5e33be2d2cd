"""Changes /etc/hccn.conf in place under the tool's lock, because a rename would strand bind mounts.

Neither the tool's writes nor ours can be atomic, so a copy is kept until the change is complete.
"""

from __future__ import annotations

import fcntl
import os
import posixpath
import time
from contextlib import contextmanager
from typing import Callable, Iterator

from .._host import writing
from .._host.errors import HostError
from .._host.files import HostFiles
from . import conf


@contextmanager
def _locked(local_path: str, flags: int, timeout: float, holder: str) -> Iterator[int]:
    descriptor = os.open(local_path, flags, 0o644)
    try:
        deadline = time.monotonic() + timeout
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise HostError(f"{holder} for more than {timeout:g} s") from None
                time.sleep(0.05)
        yield descriptor
    finally:
        os.close(descriptor)


class ConfFile:
    def __init__(self, files: HostFiles, timeout: float) -> None:
        self._files, self._timeout = files, timeout
        self.on_disk = files.read(conf.PATH, "surrogateescape")
        saved = files.read(conf.PENDING_PATH, "surrogateescape")
        self.interrupted = saved is not None
        # What the file holds once the keys that an interrupted run lost are back.
        self.text = (self.on_disk or "") if saved is None else conf.merge(saved, self.on_disk or "")

    @staticmethod
    @contextmanager
    def exclusive(files: HostFiles, timeout: float) -> Iterator[None]:
        """One run at a time. The lock is on the folder, since the setters need the file's own."""
        folder = files.local(posixpath.dirname(conf.PATH))
        with _locked(folder, os.O_RDONLY, timeout, "another run has been changing the device network"):
            yield

    def begin(self) -> None:
        """Save the copy, and give the setters a file that they can read and append to."""
        if not self.interrupted:
            writing.write_atomically(self._files, conf.PENDING_PATH, self.text, like=conf.PATH)
        self._rewrite(lambda _: conf.render(self.text, {}))

    def finish(self, rewrite: Callable[[str], str]) -> str | None:
        """Write the final text. The copy becomes the backup, whose path is returned."""
        self._rewrite(rewrite)
        if not self._files.read(conf.PENDING_PATH):
            writing.remove(self._files, conf.PENDING_PATH)
            return None
        backup = writing.backup_name(self._files, conf.PATH)
        writing.rename(self._files, conf.PENDING_PATH, backup)
        return backup

    def _rewrite(self, rewrite: Callable[[str], str]) -> None:
        local, holder = self._files.local(conf.PATH), f"another program has locked {conf.PATH}"
        try:
            with _locked(local, os.O_RDWR | os.O_CREAT, self._timeout, holder) as descriptor:
                if self.on_disk is None:
                    os.fchmod(descriptor, 0o644)
                current = self._files.read(conf.PATH, "surrogateescape") or ""
                text = rewrite(current)
                if text != current:
                    with os.fdopen(descriptor, "wb", closefd=False) as stream:
                        # Emptied first, a write that is cut short leaves whole lines and one stump, never a mix.
                        stream.truncate(0)
                        stream.write(writing.encode(text))
                    os.fsync(descriptor)
        except OSError as error:
            raise HostError(
                f"cannot write {conf.PATH}: {error.strerror}. Its keys are safe in {conf.PENDING_PATH},"
                " and the next run restores them"
            ) from error
