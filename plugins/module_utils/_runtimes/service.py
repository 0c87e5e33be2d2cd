"""Restarts a runtime's daemon, and remembers across runs that a restart is owed."""

from __future__ import annotations

import re
from dataclasses import replace

from .._host import writing
from .._host.errors import Refusal, excerpt
from .._host.tools import Runner

# systemd itself waits 90 s for a stop, and as long for a start.
_RESTART_SECONDS = 200


def unit_of(name: str, kind: str = "service") -> str:
    return f"{name.replace('-', '')}.{kind}"


def _marker(name: str) -> str:
    # /run is emptied at boot, which also restarts the daemon.
    return f"/run/npufleet/{name}.restart"


def _systemctl(runner: Runner, *arguments: str) -> str:
    program = runner.files.program("/usr/bin/systemctl", "/bin/systemctl")
    if program is None:
        raise Refusal("there is no systemctl")
    return runner.run(program, arguments).checked().stdout


def running_pid(runner: Runner, name: str) -> str | None:
    pid = _systemctl(runner, "show", "--property=MainPID", unit_of(name)).strip().rpartition("=")[2]
    if not re.fullmatch(r"[0-9]{1,10}", pid):
        raise Refusal(f"systemctl gives {excerpt(pid, 60)!r} as the process of {unit_of(name)}")
    return None if pid == "0" else pid


def start_command(runner: Runner, name: str) -> str:
    return _systemctl(runner, "show", "--property=ExecStart", unit_of(name))


def owe_restart(batch: writing.Batch, name: str, pid: str) -> None:
    batch.write(_marker(name), pid)


def restart_is_pending(runner: Runner, name: str) -> bool:
    """Returns whether the daemon is still the process that ran before the change."""
    pid = runner.files.read(_marker(name))
    return pid is not None and pid == running_pid(runner, name)


def restart(runner: Runner, name: str) -> None:
    _systemctl(replace(runner, timeout=_RESTART_SECONDS), "try-restart", unit_of(name))
    writing.remove(runner.files, _marker(name))
