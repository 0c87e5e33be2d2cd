"""Repeats the tests of files that ascend-docker-runtime and its hook make before a container starts."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from pathlib import PurePosixPath
from typing import Iterator

from .._facts.containers import VendorRuntime
from .._host.files import HostFiles, assignments

MOUNT_LIST, RECORD = "/etc/ascend-docker-runtime.d/base.list", "ascend_docker_runtime_install.info"
# Other places may be on a file server that hangs. Patterns may match nothing.
LOCAL_MOUNT = re.compile(r"/(?:usr|etc|var|opt|lib|lib64)/[\w./+ -]{1,200}")
_LOG_FOLDER, _MAX_LINES = "/var/log/ascend-docker-runtime", 128


def read_vendor_runtime(files: HostFiles, path: str, driver_home: str | None) -> VendorRuntime:
    folder = posixpath.dirname(files.resolve(path if path.startswith("/") else files.find_program(path) or path))
    record = assignments(files.read(f"{folder}/{RECORD}") or "")
    runc = files.find_program("docker-runc", "runc")
    # In this mode the runtime mounts by itself.
    has_hook = record.get("injection-mode") != "cdi"
    helpers = (f"{folder}/ascend-docker-hook", f"{folder}/ascend-docker-cli")
    needed = (files.resolve(runc) if runc else "/usr/bin/runc", *((*helpers, MOUNT_LIST) if has_hook else ()))
    library = f"{driver_home}/driver/lib64/driver/libdcmi.so"
    flaws = {place: flaw for one in filter(files.exists, (*needed, library)) for place, flaw in _unsafe(files, one)}
    # With neither helper beside it, the program may be a site's own wrapper.
    if any(map(files.exists, helpers)):
        flaws.update({one: "is absent" for one in needed if not files.exists(one)})
    flaws.update({place: "is a link" for place in _upwards(_LOG_FOLDER) if _is_link(files, place)})
    if files.exists(_LOG_FOLDER) and not files.is_dir(_LOG_FOLDER):
        flaws[_LOG_FOLDER] = "is not a folder"

    lines = (files.read(MOUNT_LIST) or "").splitlines() if has_hook else []
    if len(lines) > _MAX_LINES:
        flaws[MOUNT_LIST] = f"has more than {_MAX_LINES} lines"
    mounts = list(filter(LOCAL_MOUNT.fullmatch, lines[:_MAX_LINES]))
    for place in (place for mount in filter(files.exists, mounts) for place in _upwards(mount)):
        if (files.mode(place) or 0) & stat.S_IWOTH:
            flaws[place] = "is writable by others than root"
    absent = [mount for mount in mounts if not files.exists(mount)]
    return {"path": path, "version": record.get("version"), "flaws": flaws, "absent_mounts": absent}


def _upwards(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents)]


def _is_link(files: HostFiles, path: str) -> bool:
    return os.path.islink(files.local_entry(path))


def _unsafe(files: HostFiles, path: str) -> Iterator[tuple[str, str]]:
    # A tree below another root may have been unpacked by a user, who then stands for root.
    roots = (0,) if files.local("/") == "/" else (0, os.stat(files.local("/")).st_uid)
    for place in _upwards(path):
        mode = files.mode(place) or 0
        if _is_link(files, place):
            yield place, "is a link"
        elif mode and os.stat(files.local(place)).st_uid not in roots:
            yield place, "does not belong to root"
        elif mode & (stat.S_IWGRP | stat.S_IWOTH):
            yield place, "is writable by others than root"
        elif mode & (stat.S_ISUID | stat.S_ISGID):
            yield place, "has setuid or setgid"
