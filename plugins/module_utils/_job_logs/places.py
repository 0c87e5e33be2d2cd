"""Where a host may have a job's logs."""

from __future__ import annotations

import os
import posixpath
import re
from contextlib import suppress
from typing import Iterable, Iterator, Sequence

from .._host.errors import Refusal
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._state.cann import REMOTE_MOUNT
from .live import Process
from .opening import Login, Place

_IN_CONTAINER = re.compile(r"/proc/(\d+)/root(/.*|$)")


def place_of(files: HostFiles, path: str, is_required: bool = False) -> Place:
    """Takes the host's own path. Below /proc/PID/root, links and mounts are those of that process."""
    inside = _IN_CONTAINER.match(path)
    pid, path = inside.groups() if inside else ("1", path)
    mounts = REMOTE_MOUNT.findall(SysfsFolder(files, "/proc").text(f"{pid}/mountinfo") or "")
    root = f"{files.local('/proc')}/{pid}/root" if inside else files.local("/")
    remote = tuple(mount.replace(r"\040", " ") + "/" for mount in mounts)
    return Place(path, root, remote, is_required, shown_root=f"/proc/{pid}/root" if inside else "")


def _homes(runner: Runner, user: str | None) -> list[str]:
    entries = runner.files.tail("/etc/passwd")
    with suppress(Refusal):
        getent = user and runner.files.find_program("getent")
        entries += "\n" + runner.run(getent, ["passwd", "--", user]).stdout if getent else ""
    rows = (line.split(":") for line in entries.splitlines())
    homes = [row[5] for row in rows if len(row) == 7 and user in (None, row[0])]
    # A directory service may know logins that it does not list.
    return homes if user and homes else [*homes, "/root", f"/home/{user or '*'}"]


def _of_process(files: HostFiles, process: Process) -> Iterator[Place]:
    variables, status = process.variables, process.status
    work, home = variables.get("ASCEND_WORK_PATH"), variables.get("HOME")
    plog = variables.get("ASCEND_PROCESS_LOG_PATH") or (work and f"{work}/log") or (home and f"{home}/ascend/log")
    outputs = [path for path in (process.files.get("1", ""), process.files.get("2", "")) if path.startswith("/")]
    groups = (status["Gid"].split()[1], *status["Groups"].split())
    login, proc = Login(int(status["Uid"].split()[1]), tuple(map(int, groups))), SysfsFolder(files, "/proc")
    is_contained = proc.text(f"{process.pid}/mountinfo") != proc.text("1/mountinfo")
    # It may end meanwhile.
    with suppress(OSError):
        for path in [posixpath.join(os.readlink(f"{process.folder}/cwd"), plog), *outputs] if plog else outputs:
            place = place_of(files, f"/proc/{process.pid}/root{path}" if is_contained else path)
            yield place._replace(named_by=(login,))


def usual_places(runner: Runner, user: str | None, job: Sequence[str], processes: Sequence[Process]) -> Iterable[Place]:
    pods = [*job, *(pod for process in processes for pod in process.pods)]
    paths = [*(f"/var/log/pods/*_*_{pod}" for pod in pods), *(f"{home}/ascend/log" for home in _homes(runner, user))]
    live = [place for process in processes for place in _of_process(runner.files, process)]
    return [*live, *(place_of(runner.files, path) for path in dict.fromkeys(paths))]
