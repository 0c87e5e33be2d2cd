"""The flags of an engine or the kubelet that choose its configuration, or take the place of a part of it."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Sequence, Tuple

from .._host.errors import Refusal, excerpt
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from . import service

# Each one's name and value.
Flags = Sequence[Tuple[str, str]]

# The other flags may hold a proxy's password.
_READ = re.compile(
    r'[\0 "]--?(c|config(?:-file|-dir)?|feature|cdi-spec-dirs?|add-runtime(?=[=\0 ]ascend)'
    r'|container-runtime-endpoint|cgroup-driver|cpu-manager-policy|fail-swap-on(?==))[=\0 ]([^\0\s"]*)'
)


def parse(command_line: str) -> Flags:
    return _READ.findall(command_line)


def reduced(command_line: str) -> str:
    return "daemon" + "".join(f" --{name}={value}" for name, value in parse(command_line))


def docker_pid(files: HostFiles) -> int | None:
    """Returns the pid in Docker's own pid file, for a daemon that systemd did not start."""
    pid = SysfsFolder(files, "/run").number("docker.pid")
    return pid if pid and files.exists(f"/proc/{pid}") else None


def of_daemon(runner: Runner, name: str) -> Flags:
    """Returns the flags that the daemon runs with, or else those that systemd would start it with."""
    if name == "podman":
        return []
    pid: str | int | None = None
    line = ""
    # Without systemd, there is no unit to ask.
    with suppress(Refusal):
        pid = service.running_pid(runner, name)
        line = "" if pid else service.start_command(runner, name)
    if not pid and name == "docker":
        pid = docker_pid(runner.files)
    return parse((SysfsFolder(runner.files, f"/proc/{pid}").text("cmdline") or "") if pid else line)


def values(flags: Flags, *names: str) -> list[str]:
    return [value for name, value in flags if name in names]


def config_file(files: HostFiles, flags: Flags, usual: str) -> str:
    path = [usual, *filter(None, values(flags, "c", "config", "config-file"))][-1]
    if path != usual and not (path.startswith("/") and files.exists(path)):
        raise Refusal(f"the daemon's flags name {excerpt(path)} as its file, which is not the full path of a file")
    return path
