"""What the driver's installer needs of a host. Its own `--check` ends before it looks at any of this."""

from __future__ import annotations

import shutil
from pathlib import PurePosixPath

from .._facts.typed import TypedDict
from .._host.errors import Gaps, os_failure
from .._host.files import HostFiles, assignments
from .._npu.install import locate
from .boot_kernel import running_kernel

# Those of the installer's check_tools.conf that a small system may lack.
_TOOLS = (
    *("chattr", "ifconfig", "lspci", "modprobe", "ps", "systemctl", "udevadm"),
    *("update-rc.d or chkconfig", "useradd", "which"),
)
_DEFAULT_USER = "HwHiAiUser"
_MIB = 300


class Needs(TypedDict):
    """What is lacking, in words."""

    space: list[str]
    system: list[str]
    # Only a package without modules for the running kernel needs these.
    build: list[str]


def _programs(files: HostFiles, *tools: str) -> list[str]:
    return [f"the program {tool}" for tool in tools if not files.find_program(*tool.split(" or "))]


def _entry(files: HostFiles, path: str, name: str) -> list[str]:
    rows = (line.split(":") for line in (files.read(path) or "").splitlines())
    return next((row for row in rows if row[0] == name and row[3:]), [])


def _account(files: HostFiles) -> list[str]:
    """Lists what the installer's account lacks. It reads these files itself, so a directory service does not count."""
    earlier = assignments(files.read("/etc/ascend_install.info") or "")
    user, group = (earlier.get(key) or _DEFAULT_USER for key in ("UserName", "UserGroup"))
    of_user, of_group = _entry(files, "/etc/passwd", user), _entry(files, "/etc/group", group)
    if of_user and of_group:
        is_member = of_user[3] == of_group[2] or user in of_group[3].split(",")
        return [] if is_member else [f"the user {user} in the group {group}"]
    lacking = [] if of_user else [f"the user {user} in /etc/passwd"]
    return lacking if of_group else [*lacking, f"the group {group} in /etc/group"]


def _space(files: HostFiles) -> list[str]:
    home = PurePosixPath(locate(files, Gaps()).path)
    nearest = next(str(folder) for folder in (home, *home.parents) if files.is_dir(str(folder)))
    try:
        free = shutil.disk_usage(files.local(nearest)).free
    except OSError as error:
        raise os_failure(nearest, error) from error
    return [] if free > _MIB << 20 else [f"more than {_MIB} MiB free in {home} (it has {free >> 20})"]


def read_needs(files: HostFiles) -> Needs:
    headers = f"/lib/modules/{running_kernel(files)}/build"
    build = [] if files.exists(f"{headers}/Makefile") else [f"the kernel's headers in {headers}"]
    return {
        "space": _space(files),
        "system": [*_account(files), *_programs(files, *_TOOLS)],
        "build": [*build, *_programs(files, "gcc", "make")],
    }
