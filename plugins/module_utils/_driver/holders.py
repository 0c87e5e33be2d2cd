"""Who holds the NPU device nodes, which makes the driver's installer fail. npu-smi lists only those that compute."""

from __future__ import annotations

import json
import os
import re
from dataclasses import replace

from .._host.errors import Gaps, os_failure
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._npu.install import locate

_NODE = re.compile(r"/dev/(davinci(_manager|\d+)|devmm_svm|hisi_hdc)")
_KILL_LIST, _KILL_LIST_LINES = "/etc/custom_process.cfg", 10
_MAX_INSPECTION = 64 << 20


def holders(runner: Runner) -> list[str]:
    return [*_processes(runner.files), *_containers(runner)]


def _target(link: str) -> str:
    try:
        return os.readlink(link)
    except FileNotFoundError:
        return ""


def has_a_node_open(folder: str, nodes: re.Pattern[str]) -> bool:
    try:
        return any(nodes.match(_target(f"{folder}/fd/{number}")) for number in os.listdir(f"{folder}/fd"))
    except OSError as error:
        # A process that ends meanwhile gives several errors, also a lack of permission.
        if isinstance(error, (FileNotFoundError, ProcessLookupError)) or not os.path.exists(folder):
            return False
        raise os_failure(f"cannot list the open files of process {os.path.basename(folder)}", error) from error


def _processes(files: HostFiles) -> list[str]:
    """Names the processes with a node open, but not the driver's daemons or others that the installer ends itself."""
    own = files.resolve(locate(files, Gaps()).driver) + "/"
    killed = {"".join(line.split()) for line in (files.read(_KILL_LIST) or "").splitlines()[:_KILL_LIST_LINES]}
    found = []
    for pid in sorted(filter(str.isdecimal, files.names("/proc")), key=int):
        folder = files.local(f"/proc/{pid}")
        if has_a_node_open(folder, _NODE) and not os.path.realpath(f"{folder}/exe").startswith(own):
            name = SysfsFolder(files, f"/proc/{pid}").text("comm")
            if f"AllowKilledWhenResetNPU:{name}:{pid}" not in killed:
                found.append(f"process {pid} ({name or 'no name'})")
    return found


def _containers(runner: Runner) -> list[str]:
    """Names the running containers whose description mentions a node. Like the installer, it asks only Docker."""
    docker = runner.files.find_program("docker")
    # Where the daemon is down, this prints nothing, and the installer finds no container either.
    running = runner.run(docker, ["ps", "-q"]).stdout.split() if docker else []
    if not docker or not running:
        return []
    # It exits with 1 if a container has gone meanwhile, and still describes the others.
    answer = replace(runner, max_output=_MAX_INSPECTION).run(docker, ["inspect", *running])
    try:
        names = [one["Name"].lstrip("/") for one in json.loads(answer.stdout) if _NODE.search(json.dumps(one))]
    except (ValueError, TypeError, KeyError):
        raise replace(answer, command="docker inspect", stdout="").unknown() from None
    return [f"the Docker container {name}" for name in sorted(names)]
