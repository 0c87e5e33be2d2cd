"""Opens a path whose folders others may write. Beyond a link, each step needs the rights of whoever made the link.

It takes one name at a time from an open folder, so the kernel follows no link, and a swap gains nothing.
It changes the ids of the whole process, so it runs only below `each_apart`.
"""

from __future__ import annotations

import errno
import os
import pwd
import stat
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Callable, Iterator, NamedTuple, TypeVar

from .._host.errors import Refusal

Value = TypeVar("Value")

_MAX_LINKS = 40
# On Linux it holds a file without opening it. A controller may have another system.
_PIN, _HELD = (os.O_PATH, "/proc/self/fd") if hasattr(os, "O_PATH") else (os.O_NONBLOCK, "/dev/fd")


class NotALogError(Refusal):
    """It is a pipe, a device or the like."""


class Login(NamedTuple):
    uid: int
    # The first is the main one.
    groups: tuple[int, ...]


NOBODY = Login(65534, (65534,))


class Place(NamedTuple):
    path: str
    # Where we find the `/` of the path: the host's, or a container's.
    root: str
    # The mount points of network storage below it, each with a last slash.
    remote: tuple[str, ...] = ()
    is_required: bool = False
    # Who has chosen the path, if not the operator.
    named_by: tuple[Login, ...] = ()
    # It was collected, so its links may have become ours.
    is_copy: bool = False
    # What the host calls the root, if that is a container's.
    shown_root: str = ""


@lru_cache(maxsize=None)
def _login(uid: int, root: str) -> Login:
    """Our own list of logins says nothing of those below another root."""
    with suppress(KeyError):
        if root == "/":
            entry = pwd.getpwuid(uid)
            return Login(uid, (entry.pw_gid, *os.getgrouplist(entry.pw_name, entry.pw_gid)))
    return Login(uid, NOBODY.groups)


def _as(login: Login, act: Callable[[], Value]) -> Value:
    gid, groups = os.getegid(), os.getgroups()
    try:
        os.setgroups(login.groups)
        os.setegid(login.groups[0])
        os.seteuid(login.uid)
        return act()
    finally:
        os.seteuid(0)
        os.setegid(gid)
        os.setgroups(groups)


class _Way:
    def __init__(self, place: Place, closing: ExitStack) -> None:
        self._place, self._closing = place, closing
        self._logins = set(place.named_by)
        self._held = [self._hold(os.open(place.root, _PIN | os.O_DIRECTORY))]
        self.names: list[str] = []

    def _hold(self, descriptor: int) -> int:
        self._closing.callback(os.close, descriptor)
        return descriptor

    def _allowed(self, act: Callable[[], Value], right: int) -> Value:
        """Acts on the last thing held, if each login may. `right` is the mode's bit that lets everyone."""
        status, strangers = os.fstat(self._held[-1]), [one for one in self._logins if one.uid not in (0, os.geteuid())]
        refusal = Refusal("a link or a process leads to it, whose owner may not read it")
        if os.geteuid():
            if not status.st_mode & right and any(one.uid != status.st_uid for one in strangers):
                raise refusal
            return act()
        try:
            outcomes = [_as(one, act) for one in strangers]
        except PermissionError:
            raise refusal from None
        try:
            return outcomes[0] if outcomes else act()
        except PermissionError:
            # An NFS server may refuse root what it gives the owner.
            return _as(_login(status.st_uid, self._place.root), act)

    def _look(self, act: Callable[..., Value], name: str) -> Value:
        return self._allowed(partial(act, name, dir_fd=self._held[-1]), stat.S_IXOTH)

    def _open(self, flags: int, name: str, dir_fd: int | None = None) -> int:
        return self._hold(os.open(name, flags, dir_fd=dir_fd))

    def _note_link(self, owner: int, is_open_to_all: bool = False) -> None:
        """Adds who may have made a link: its owner, or else the owner of the nearest folder that is not root's."""
        maker = owner or next(filter(None, (os.fstat(one).st_uid for one in reversed(self._held))), 0)
        is_unknown = (self._place.is_copy and maker in (0, os.geteuid())) or (is_open_to_all and not maker)
        self._logins.add(NOBODY if is_unknown else _login(maker, self._place.root))

    def _follow(self, name: str, link: os.stat_result) -> list[str]:
        target, again = self._look(os.readlink, name), self._look(os.lstat, name)
        if (again.st_ino, again.st_ctime_ns) != (link.st_ino, link.st_ctime_ns):
            raise Refusal("a link to it changed meanwhile")
        self._note_link(link.st_uid)
        if target.startswith("/"):
            del self._held[1:], self.names[:]
        return str(target).split("/")

    def go(self) -> int:
        pending, links = self._place.path.split("/"), 0
        while pending:
            name = pending.pop(0)
            if name == ".." and self.names:
                del self._held[-1], self.names[-1]
            elif name not in ("", ".", ".."):
                status = self._look(os.lstat, name)
                if stat.S_ISLNK(status.st_mode):
                    pending, links = self._follow(name, status) + pending, links + 1
                    if links > _MAX_LINKS:
                        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                else:
                    # Only O_DIRECTORY wakes an automounter.
                    flags = _PIN | os.O_NOFOLLOW | (os.O_DIRECTORY if stat.S_ISDIR(status.st_mode) else 0)
                    self._held.append(self._look(partial(self._open, flags), name))
                    self.names.append(name)
        return self._open_last()

    def _open_last(self) -> int:
        status, held = os.fstat(self._held[-1]), f"{_HELD}/{self._held[-1]}"
        # The kernel's files look regular, but to read one may take from it, wait or reach a device.
        if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR) or self.names[:1] in (["proc"], ["sys"]):
            raise NotALogError("it is not a regular file")
        # A hard link that was removed just now no longer counts in st_nlink.
        if stat.S_ISREG(status.st_mode) and (status.st_nlink > 1 or os.path.realpath(held).endswith(" (deleted)")):
            self._note_link(0, bool(os.fstat(self._held[-2]).st_mode & (stat.S_IWGRP | stat.S_IWOTH)))
        return self._allowed(partial(self._open, os.O_RDONLY | os.O_NONBLOCK, held), stat.S_IROTH)


@contextmanager
def opened(place: Place) -> Iterator[tuple[int, str]]:
    """Gives the descriptor of a regular file or a folder, and its path without links."""
    with ExitStack() as closing:
        way = _Way(place, closing)
        yield way.go(), "/" + "/".join(way.names)
