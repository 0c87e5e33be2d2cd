"""Which container runtimes a host has, and whether each will read our CDI specs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Callable

from .._facts.host import Runtime, RuntimeStatus
from .._host.errors import Refusal
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from . import configs, containerd
from .flags import Flags, of_daemon
from .obstacle import NotInUseError, Obstacle, Version
from .service import restart_is_pending, running_pid


@dataclass(frozen=True)
class _Runtime:
    name: str
    programs: tuple[str, ...]
    # The first release that reads CDI 0.5.0.
    first_version: Version
    inspect: Callable[[HostFiles, Version, Flags], Obstacle | None]


_RUNTIMES = (
    _Runtime("docker", ("dockerd", "docker"), (25, 0), configs.docker),
    _Runtime("containerd", ("containerd",), (1, 7), containerd.inspect),
    _Runtime("cri-o", ("crio",), (1, 25), configs.crio),
    _Runtime("podman", ("podman",), (4, 3), configs.podman),
)


def inspect_runtimes(runner: Runner) -> list[tuple[RuntimeStatus, Obstacle | None]]:
    found = runner.each(lambda runtime: _inspect(runner, runtime), _RUNTIMES)
    return [entry for entry in found if entry]


def read_runtimes(runner: Runner) -> list[Runtime]:
    return [_with_daemon(runner, status) for status, __ in inspect_runtimes(runner)]


def _with_daemon(runner: Runner, status: RuntimeStatus) -> Runtime:
    try:
        pid = int(running_pid(runner, status["name"]) or 0)
    except Refusal:
        return {**status, "pid": None, "memlock": None}
    limits = SysfsFolder(runner.files, f"/proc/{pid}").text("limits") if pid else None
    match = re.search(r"^Max locked memory +(\w+)", limits or "", re.MULTILINE)
    return {**status, "pid": pid, "memlock": match[1] if match else None}


def _inspect(runner: Runner, runtime: _Runtime) -> tuple[RuntimeStatus, Obstacle | None] | None:
    status: RuntimeStatus = {"name": runtime.name, "version": None, "cdi": "unknown", "reason": None}
    obstacle = None
    try:
        program = runner.files.find_program(*runtime.programs)
        if program is None:
            return None
        answer = runner.run(program, ["--version"])
        # podman-docker installs a `docker` that is Podman.
        if runtime.name != "podman" and answer.stdout.startswith("podman"):
            return None
        match = re.search(r"\bv?(\d{1,9}\.\d{1,9}\.\d{1,9})", answer.checked().stdout)
        if not match:
            raise answer.unknown()
        status["version"] = match.group(1)
        version = tuple(map(int, match.group(1).split(".")))
        obstacle = runtime.inspect(runner.files, version, of_daemon(runner, runtime.name))
        if version < runtime.first_version:
            obstacle = None
            status["cdi"], status["reason"] = (
                "too-old",
                f"CDI needs {'.'.join(map(str, runtime.first_version))} or later",
            )
        elif obstacle:
            status["cdi"], status["reason"] = "disabled", obstacle.reason
        elif restart_is_pending(runner, runtime.name):
            status["cdi"], status["reason"] = "restart-needed", "it has not been restarted since CDI was enabled"
        else:
            status["cdi"] = "enabled"
    except NotInUseError as error:
        status["cdi"], status["reason"] = "not-used", str(error)
    except Refusal as error:
        status["reason"] = str(error)
    return status, obstacle
