"""Changes /etc/hccn.conf in place under the tool's lock, because a rename would strand bind mounts.

Neither the tool's writes nor ours can be atomic, so a copy is kept until the change is complete.
"""

from __future__ import annotations

import fcntl
import os
import stat
from typing import Callable

from .._host import locks, writing
from .._host.errors import HostError, os_failure
from .._host.files import HostFiles
from . import conf

_HOLDER = f"another program has locked {conf.PATH}"


def read_conf(files: HostFiles, timeout: float, errors: str = "replace") -> str | None:
    """Under the lock, because the tool empties the file before each write."""
    if not stat.S_ISREG(files.mode(conf.PATH) or 0):
        return files.read(conf.PATH)
    with locks.held(files, conf.PATH, fcntl.LOCK_SH, timeout, _HOLDER):
        return files.read(conf.PATH, errors)


class ConfFile:
    def __init__(self, files: HostFiles, timeout: float) -> None:
        self._files, self._timeout = files, timeout
        self.on_disk = read_conf(files, timeout, "surrogateescape")
        saved = files.read(conf.PENDING_PATH, "surrogateescape")
        self.interrupted = saved is not None
        # What the file holds once the keys that an interrupted run lost are back.
        self.text = (self.on_disk or "") if saved is None else conf.merge(saved, self.on_disk or "")

    def begin(self) -> None:
        """Save the copy, and give the setters a file that they can read and append to."""
        if not self.interrupted:
            writing.write_atomically(self._files, conf.PENDING_PATH, self.text, like=conf.PATH)
        self._rewrite(lambda __: conf.render(self.text, {}))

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
        try:
            with open(os.open(self._files.local(conf.PATH), os.O_RDWR | os.O_CREAT, 0o644), "wb") as stream:
                locks.acquire(stream.fileno(), fcntl.LOCK_EX, self._timeout, _HOLDER)
                if self.on_disk is None:
                    os.fchmod(stream.fileno(), 0o644)
                current = self._files.read(conf.PATH, "surrogateescape") or ""
                text = rewrite(current)
                if text != current:
                    # Emptied first, a write that is cut short leaves whole lines and one stump, never a mix.
                    stream.truncate(0)
                    stream.write(writing.encode(text))
                    stream.flush()
                    os.fsync(stream.fileno())
        except OSError as error:
            raise HostError(
                f"{os_failure(f'cannot write {conf.PATH}', error)}. Its keys are safe in {conf.PENDING_PATH},"
                " and the next run restores them"
            ) from error
