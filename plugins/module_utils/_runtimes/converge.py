"""Enables CDI in the runtimes that need it, as far as the operator has agreed."""

from __future__ import annotations

from .._facts.typed import Untyped
from .._host import edits, locks, writing
from .._host.errors import Refusal
from .._host.files import HostFiles
from .._host.tools import Runner
from . import service
from .obstacle import Obstacle
from .status import inspect_runtimes


def converge(runner: Runner, configure: bool, allow_restart: bool, check_mode: bool) -> Untyped:
    with locks.one_writer(runner.files):
        return _converge(runner, configure, allow_restart, check_mode)


def _converge(runner: Runner, configure: bool, allow_restart: bool, check_mode: bool) -> Untyped:
    result: Untyped = {"changed": False, "runtimes": [], "restarted": [], "diff": [], "warnings": []}
    for status, obstacle in inspect_runtimes(runner):
        name = status["name"]
        if configure and obstacle and obstacle.path:
            result["changed"] = True
            # Other keys may hold registry or proxy passwords, so the diff shows only ours.
            result["diff"].append(
                writing.file_diff(obstacle.path, *map(edits.json_text, (obstacle.before, obstacle.after)))
            )
            try:
                pid = service.running_pid(runner, name)
            except Refusal as error:
                pid = None
                result["warnings"].append(f"Restart {name} by hand if it is running: {error}")
            if not check_mode:
                _write(runner.files, name, pid, obstacle.path, obstacle)
            status["cdi"], status["reason"] = ("restart-needed", "CDI was just enabled") if pid else ("enabled", None)
        elif configure and status["cdi"] in ("disabled", "unknown"):
            result["warnings"].append(f"{name} was not configured: {status['reason']}")
        if allow_restart and status["cdi"] == "restart-needed":
            if not check_mode:
                service.restart(runner, name)
            result["changed"] = True
            result["restarted"].append(name)
            status["cdi"], status["reason"] = "enabled", None
        result["runtimes"].append(status)
    return result


def _write(files: HostFiles, name: str, pid: str | None, path: str, obstacle: Obstacle) -> None:
    original = files.read_exact(path)
    with writing.batch(files) as batch:
        # The debt is noted first, so that a run which dies in between cannot forget it.
        if pid:
            service.owe_restart(batch, name, pid)
        if original:
            # The copy of a run that died is used again.
            newest = files.matching(f"{path}.npufleet-*")[-1:]
            if original not in map(files.read_exact, newest):
                batch.write(writing.backup_name(files, path), original, like=path)
        batch.write(path, obstacle.text)
