"""Whether each container engine runs, and whether it uses the vendor's runtime."""

from __future__ import annotations

import os
import posixpath
import re
from contextlib import suppress
from typing import Iterable, NamedTuple, Sequence

from .._facts.host import Runtime
from .._facts.platform import Engine
from .._host import edits, json_edit
from .._host.errors import Refusal
from .._host.files import HostFiles
from .._host.tools import Runner, UnresponsiveError
from . import configs, containerd
from .flags import Flags, config_file, docker_pid, of_daemon, values

_PROGRAM, _USUAL_NAME = "ascend-docker-runtime", "ascend"
# The lines of `docker info` that are read. Others name the host and its proxies.
DOCKER_LINES = re.compile(r"(?m)^ *(Context|Runtimes|Default Runtime|Cgroup Driver|CDI spec directories):(.*)")
# The words of `docker` and `ctr`. A login that may not open the socket gets others.
NO_ANSWER = re.compile(r"Cannot connect to the Docker daemon|error reading server preface|connection refused")
_SYSTEMD_CGROUP = re.compile(r"(?mi)^[ \t]*Systemd_?Cgroup[ \t]*=[ \t]*true")
_TOML_LINE = re.compile(
    r"""^[ \t]*(?:\[(?P<table>[^\]\n]*)\]|default_runtime(?:_name)?[ \t]*=[ \t]*["'](?P<default>[\w.-]+)"""
    rf"""|[^#\n]*["'](?P<path>(?:[^"'\n]*/)?{_PROGRAM})["'])""",
    re.MULTILINE,
)


class Registered(NamedTuple):
    # The path of the vendor's runtime, by each name that it has in the engine.
    paths: dict[str, str]
    default: str | None
    uses_systemd: bool = False


def read_engines(runner: Runner, runtimes: Sequence[Runtime], ask_daemon: bool) -> list[Engine]:
    found = [
        _engine(runner, runtime["name"], runtime["version"], runtime.get("pid"), ask_daemon)
        for runtime in runtimes
        if runtime["cdi"] != "not-used"
    ]
    with suppress(Refusal):
        if runner.files.find_program("isulad"):
            found.append(_engine(runner, "isulad", None, None, False))
    return found


def _engine(runner: Runner, name: str, version: str | None, pid: int | None, ask_daemon: bool) -> Engine:
    files, is_running = runner.files, None if pid is None or name == "podman" else bool(pid)
    if name == "docker" and not pid and docker_pid(files):
        is_running = True
    engine: Engine = {
        "name": name,
        "is_running": is_running,
        "vendor": "unknown",
        "is_vendor_default": False,
        "reads_cdi": None,
    }
    flags = of_daemon(runner, name)
    names, program = {_USUAL_NAME}, None
    # What cannot be read stays unknown, and the runtime's own status says why.
    with suppress(Refusal):
        registered = _registered(files, name, version, flags)
        if registered and registered.paths:
            names, default = set(registered.paths), registered.default or "runc"
            paths = [registered.paths[default]] if default in names else registered.paths.values()
            program = next((path for path in paths if _exists(files, path)), None)
            engine["vendor"] = "usable" if program else "missing"
            engine["is_vendor_default"] = default in names
        elif registered and not values(flags, "add-runtime"):
            engine["vendor"] = "unregistered"
        # From release 2 on, the kubelet may take the driver from containerd.
        if registered and name == "containerd" and str(version).startswith("1."):
            engine["cgroup_driver"] = "systemd" if registered.uses_systemd else "cgroupfs"
    # The question would start a daemon that waits behind its socket.
    if ask_daemon and is_running:
        with suppress(Refusal):
            if name == "docker" and "DOCKER_HOST" not in os.environ:
                _ask_docker(runner, engine, names)
            elif name == "containerd" and files.exists("/run/containerd/containerd.sock"):
                _ask(runner, engine, "ctr", "version")
    if program and engine["vendor"] == "usable":
        engine["vendor_path"] = program
    return engine


def _exists(files: HostFiles, path: str) -> bool:
    return files.exists(path) if path.startswith("/") else bool(files.find_program(path))


def _registered(files: HostFiles, name: str, version: str | None, flags: Flags) -> Registered | None:
    """Returns how the engine knows the vendor's runtime, or None for Podman, where a job can name it by path."""
    if name in ("docker", "isulad"):
        return _from_json(files, config_file(files, flags, f"/etc/{name}/daemon.json"))
    if name == "containerd" and version:
        return from_toml(containerd.texts(files, tuple(map(int, version.split("."))), flags))
    if name == "cri-o":
        return from_toml(files.read(own) or "" for own in configs.crio_paths(files, flags))
    return None


def _from_json(files: HostFiles, path: str) -> Registered:
    text = files.read(path) or ""
    default, paths = edits.json_object(path, text).get("default-runtime"), {}
    # Docker merges the objects of a repeated key.
    for member in json_edit.members(text):
        if member.key != "runtimes" or not isinstance(member.value, dict):
            continue
        for name, entry in member.value.items():
            program = entry.get("path") if isinstance(entry, dict) else None
            if isinstance(program, str) and (name == _USUAL_NAME or posixpath.basename(program) == _PROGRAM):
                paths[name] = program
    return Registered(paths, default if isinstance(default, str) else None)


def from_toml(texts: Iterable[str]) -> Registered:
    """Finds the runtime line by line, since tables differ by release. Outside a named runtime, it replaces runc."""
    paths, default, uses_systemd = {}, None, False
    for text in texts:
        table, uses_systemd = "", uses_systemd or bool(_SYSTEMD_CGROUP.search(text))
        for line in _TOML_LINE.finditer(text):
            table, default = line["table"] or table, line["default"] or default
            if line["path"]:
                named = re.search(r"""runtimes\.["']?([\w-]+)""", f"{table} {line.group()}")
                paths[named[1] if named else "runc"] = line["path"]
    return Registered(paths, default, uses_systemd)


def _ask(runner: Runner, engine: Engine, client: str, question: str) -> dict[str, str]:
    """Returns the known lines of the local daemon's answer, and notes where there is none."""
    program = runner.files.find_program(client)
    try:
        answer = runner.run(program, [question]) if program else None
    except UnresponsiveError:
        engine["is_hung"] = True
        return {}
    lines = {key: value.strip() for key, value in DOCKER_LINES.findall(answer.stdout if answer else "")}
    if answer is None or lines.get("Context", "default") != "default":
        return {}
    engine["is_hung"] = bool(NO_ANSWER.search(answer.text)) and "Runtimes" not in lines
    return lines


def _ask_docker(runner: Runner, engine: Engine, names: set[str]) -> None:
    """Updates the engine from `docker info`, since the daemon may be older than its file."""
    lines = _ask(runner, engine, "docker", "info")
    if lines.get("Cgroup Driver"):
        engine["cgroup_driver"] = lines["Cgroup Driver"]
    if "Runtimes" not in lines:
        return
    engine["reads_cdi"] = "CDI spec directories" in lines
    engine["is_vendor_default"] = lines.get("Default Runtime", "") in names
    if names.isdisjoint(lines["Runtimes"].split()):
        engine["vendor"] = "restart-needed" if engine["vendor"] == "usable" else "unregistered"
    elif engine["vendor"] != "missing":
        engine["vendor"] = "usable"
