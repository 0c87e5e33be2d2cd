"""Changes /etc/hccn.conf in place under the tool's lock, because a rename would strand bind mounts.

Neither the tool's writes nor ours can be atomic, so a copy is kept until the change is complete.
"""

from __future__ import annotations

import fcntl
import os
import stat
from contextlib import suppress
from typing import Callable

from .._host import locks, writing
from .._host.errors import Refusal, os_failure
from .._host.files import HostFiles
from . import conf

_HOLDER = f"another program has locked {conf.PATH}"


def read_conf(files: HostFiles, timeout: float, errors: str = "replace") -> str | None:
    """Reads the file under the tool's lock, because the tool empties it before each write."""
    if not stat.S_ISREG(files.mode(conf.PATH) or 0):
        return files.read(conf.PATH)
    with locks.held(files, conf.PATH, fcntl.LOCK_SH, timeout, _HOLDER):
        return files.read(conf.PATH, "utf-8", errors)


class ConfFile:
    def __init__(self, files: HostFiles, timeout: float) -> None:
        self._files, self._timeout = files, timeout
        self.on_disk = read_conf(files, timeout, "surrogateescape")
        saved = files.read_exact(conf.PENDING_PATH)
        self.interrupted = saved is not None
        # What the file holds once the keys that an interrupted run lost are back.
        self.text = (self.on_disk or "") if saved is None else conf.merge(saved, self.on_disk or "")

    def begin(self) -> None:
        """Saves the copy, and gives the setters a file that they can read and append to."""
        if not self.interrupted:
            writing.write_atomically(self._files, conf.PENDING_PATH, self.text, like=conf.PATH)
        self._rewrite_or_give_up(lambda __: conf.render(self.text, {}))

    def put_back_routes(self, port_id: int) -> None:
        """Writes the port's routes into the file again, before it gets a new address.

        A new address clears the routes, and the tool then adds those that the file has at that moment.
        An address in between, as in a swap or a failed change, has made the tool delete their lines.
        """
        routes = conf.routes_of(self.text, port_id)
        if routes:
            self._rewrite(lambda current: conf.merge(current, routes))

    def finish(self, rewrite: Callable[[str], str]) -> str | None:
        """Writes the final text. If the copy differs from it, the copy becomes the backup, whose path is returned."""
        self._rewrite_or_give_up(rewrite)
        if self._read(conf.PENDING_PATH) in ("", self._read(conf.PATH)):
            writing.remove(self._files, conf.PENDING_PATH)
            return None
        backup = writing.backup_name(self._files, conf.PATH)
        writing.rename(self._files, conf.PENDING_PATH, backup)
        return backup

    def _read(self, path: str) -> str:
        return self._files.read_exact(path) or ""

    def _rewrite_or_give_up(self, rewrite: Callable[[str], str]) -> None:
        """Rewrites the file. After a failure the copy, which fails the gate, stays only if it is still needed."""
        try:
            self._rewrite(rewrite)
        except Refusal as error:
            if self.interrupted or self._read(conf.PATH) != self.text:
                raise Refusal(
                    f"{error}. Its keys are safe in {conf.PENDING_PATH}, and the next run restores them"
                ) from error
            writing.remove(self._files, conf.PENDING_PATH)
            raise Refusal(f"{error}. The file is as it was") from error

    def _rewrite(self, rewrite: Callable[[str], str]) -> None:
        try:
            with open(os.open(self._files.local(conf.PATH), os.O_RDWR | os.O_CREAT, 0o644), "wb") as stream:
                locks.acquire(stream.fileno(), fcntl.LOCK_EX, self._timeout, _HOLDER)
                if self.on_disk is None:
                    os.fchmod(stream.fileno(), 0o644)
                current = self._read(conf.PATH)
                text = rewrite(current)
                try:
                    if text != current:
                        _overwrite(stream.fileno(), text)
                except OSError:
                    # On a full disk, the earlier text still fits into the blocks that it has just left.
                    # What the tool has written there since may be garbled, so only our copy's text goes back.
                    if current == self.text:
                        with suppress(OSError):
                            _overwrite(stream.fileno(), current)
                    raise
        except OSError as error:
            raise os_failure(f"cannot write {conf.PATH}", error) from error


def _overwrite(descriptor: int, text: str) -> None:
    # Emptied first, a write that is cut short leaves whole lines and one stump, never a mix.
    os.ftruncate(descriptor, 0)
    os.lseek(descriptor, 0, os.SEEK_SET)
    with open(descriptor, "wb", closefd=False) as stream:
        stream.write(writing.encode(text))
    os.fsync(descriptor)
