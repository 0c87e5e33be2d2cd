"""Runs a query of hccn_tool where it cannot write to hccn.conf.

The tool rewrites the file in place, ignores a failure to do so, and never creates it. On a read-only mount the file
stays the same file, so the tool's lock on it still holds against other runs.
"""

from __future__ import annotations

import ctypes
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, TypeVar

from .._host.errors import Refusal, os_failure
from .._host.files import HostFiles
from . import conf

Value = TypeVar("Value")

_NEW_MOUNT_NAMESPACE = 0x20000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000
# These describe this process, and so are not below the host's root.
_DRIVER, _OWN, _MEMORY_CGROUP = "/dev/davinci_manager", "/proc/self", "/sys/fs/cgroup/memory"
_ALL_CAPABILITIES = 2**38 - 1


def without_writing(files: HostFiles, query: Callable[[], Value]) -> Value:
    """Returns the query's result. Raises Refusal, and does not start the query, if the file cannot be protected."""

    def protected() -> Value:
        try:
            if os.path.exists(_DRIVER) and not _is_privileged():
                raise Refusal("the driver would take this login's query for a container, and give it the chips")
            # Below another root, the real tool still opens the file at its usual place.
            _protect({files.local(conf.PATH), os.path.realpath(conf.PATH)})
        except OSError as error:
            raise os_failure("no private mount namespace", error) from error
        return query()

    # A mount namespace belongs to one thread and to the programs that it starts, and ends with them.
    with ThreadPoolExecutor(max_workers=1) as own_thread:
        return own_thread.submit(protected).result()


def _is_privileged() -> bool:
    """Repeats the driver's test. In a mount namespace of its own, any other process claims the chips for itself."""
    effective = re.findall(r"CapEff:\s*(\w+)", Path(_OWN, "status").read_text(errors="replace"))
    user_ids = Path(_OWN, "uid_map")
    return (
        any(int(mask, 16) & _ALL_CAPABILITIES == _ALL_CAPABILITIES for mask in effective)
        and (not user_ids.exists() or user_ids.read_text().split() == ["0", "0", "4294967295"])
        and not (os.path.exists(_MEMORY_CGROUP) and _is_read_only(_MEMORY_CGROUP))
    )


def _is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def _protect(paths: set[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def check(status: int) -> None:
        if status:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def mount(path: str, flags: int) -> None:
        check(libc.mount(os.fsencode(path), os.fsencode(path), None, ctypes.c_ulong(flags), None))

    check(libc.unshare(_NEW_MOUNT_NAMESPACE))
    # Otherwise the host would get the next mounts too.
    mount("/", _RECURSIVE | _PRIVATE)
    for path in paths:
        # An absent file may appear at any moment, so its folder is protected.
        target = path if os.path.exists(path) else os.path.dirname(path)
        mount(target, _RECURSIVE | _BIND)
        mount(target, _REMOUNT | _BIND | _READ_ONLY)
        if not _is_read_only(target):
            raise Refusal(f"{target} did not become read-only")
