"""Lists the files that a file, folder or pattern stands for."""

from __future__ import annotations

import fnmatch
import os
import posixpath
import re
import stat
import time
from collections import deque
from typing import NamedTuple, Sequence

from .._host.errors import Refusal, os_failure
from .opening import NotALogError, Place, opened

SECONDS = 10
SHARED_ADVICE = "give each host a path of its own, or read the storage once with diagnose_dir"
_MAX_DEPTH, _MAX_NAMES, _MAX_SHARED_NAMES = 16, 20_000, 1000
_WILD = re.compile(r"[*?[]")
_NO_LOG = re.compile(r"(?:\.(?:py[ci]?|so|pth?|ckpt|safetensors|bin|np[yz]|pkl|md|git)|^__pycache__|^site-packages)$")


class Found(NamedTuple):
    place: Place
    status: os.stat_result
    is_shared: bool
    is_named: bool
    # It is one of many on shared storage, and its path does not name this host. So each other host finds it too.
    is_common: bool


def _last_number(name: str) -> int:
    """Returns the time in a plog's name, or the job in the name of Slurm's output."""
    return int(re.findall("[0-9]+", f"0 {name}")[-1])


def _shape(name: str) -> str:
    return re.sub("[0-9]+", "0", name)


class Search:
    """`own_names` are the host's names and addresses."""

    def __init__(self, place: Place, own_names: Sequence[str]) -> None:
        self.found: list[Found] = []
        self.unread: list[tuple[str, str]] = []
        self._place = place
        self._own = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, own_names)) or '(?!)'})(?![^\W_])")
        self._seen: set[object] = set()
        # A path, the rest of the pattern, and how deep the path lies below a match.
        self._pending = deque([("/", tuple(filter(None, place.path.split("/"))), 0)])

    def run(self) -> tuple[list[Found], list[tuple[str, str]]]:
        deadline = time.monotonic() + SECONDS
        while self._pending and time.monotonic() < deadline:
            path, pattern, depth = self._pending.popleft()
            while pattern and not _WILD.search(pattern[0]):
                path, pattern = posixpath.join(path, pattern[0]), pattern[1:]
            try:
                self._visit(path, pattern, depth)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except NotALogError as error:
                self.unread += [(path, str(error))] if self._place.is_required or depth else []
            except (OSError, Refusal) as error:
                why = os_failure("it cannot be read", error) if isinstance(error, OSError) else error
                self.unread.append((path, str(why)))
        if self._pending:
            self.unread.append((self._place.path, f"its search took more than {SECONDS} s; name less"))
        elif self._place.is_required and not self.found and not self.unread:
            self.unread.append((self._place.path, "there is no such log"))
        return self.found, self.unread

    def _visit(self, path: str, pattern: tuple[str, ...], depth: int) -> None:
        place = self._place._replace(path=path)
        with opened(place) as (descriptor, real):
            status, is_shared = os.fstat(descriptor), f"{real}/".startswith(place.remote)
            if not stat.S_ISDIR(status.st_mode):
                is_common = is_shared and depth > 0 and not self._own.search(path)
                self.found += [] if pattern else [Found(place, status, is_shared, not depth, is_common)]
            elif (status.st_dev, status.st_ino, pattern) not in self._seen:
                self._seen.add((status.st_dev, status.st_ino, pattern))
                self._enter(path, os.listdir(descriptor), pattern, depth, is_shared)

    def _enter(self, path: str, names: list[str], pattern: tuple[str, ...], depth: int, is_shared: bool) -> None:
        if depth > _MAX_DEPTH:
            raise Refusal(f"it lies more than {_MAX_DEPTH} folders deep")
        rest = pattern[1:]
        if pattern[:1] == ("**",):
            self._pending.append((path, rest, depth))
            rest = pattern if rest else ()
        elif pattern:
            names = [name for name in names if name == pattern[0] or fnmatch.fnmatchcase(name, pattern[0])]
        if is_shared:
            own = set(filter(self._own.search, names))
            shapes = set(map(_shape, own))
            names = [name for name in names if name in own or _shape(name) not in shapes]
        names = sorted((name for name in names if not _NO_LOG.search(name)), key=_last_number, reverse=True)
        limit = _MAX_SHARED_NAMES if is_shared else _MAX_NAMES
        if len(names) > limit:
            advice = SHARED_ADVICE if is_shared else "name less"
            self.unread.append((path, f"only {limit} of its entries were taken; {advice}"))
        self._pending += ((posixpath.join(path, name), rest, depth + 1) for name in names[:limit])
