"""What systemd says of the daemons that start jobs and containers."""

from __future__ import annotations

from .._facts.platform import Engine
from .._host.files import assignments
from .._host.tools import Runner
from .._runtimes.service import unit_of

_PROPERTIES = "--property=LoadState,ActiveState,SubState,UnitFileState,NRestarts"
_STATES = {"active": "running", "reloading": "running", "activating": "starting", "failed": "failed"}
_RESTARTS_OF_A_LOOP = 3


def of_unit(runner: Runner, name: str) -> str | None:
    """Returns the daemon's state, or None without systemd or without such a unit."""
    unit = _properties(runner, unit_of(name))
    active, restarts = unit.get("ActiveState", ""), unit.get("NRestarts", "")[:9]
    if active == "activating" and (
        unit.get("SubState", "").startswith("auto-restart")
        or (restarts.isdecimal() and int(restarts) >= _RESTARTS_OF_A_LOOP)
    ):
        return "restarting"
    if active in _STATES:
        return _STATES[active]
    if active not in ("inactive", "deactivating") or unit.get("LoadState") == "not-found":
        return None
    if unit.get("LoadState") == "masked":
        return "masked"
    if _properties(runner, unit_of(name, "socket")).get("ActiveState") == "active":
        return "waiting"
    return "disabled" if unit.get("UnitFileState") == "disabled" else "stopped"


def of_engine(runner: Runner, engine: Engine) -> str | None:
    if engine.get("is_hung"):
        return "hung"
    state = None if engine["name"] == "podman" else of_unit(runner, engine["name"])
    # A daemon that was started by hand runs whatever its unit says.
    return "running" if engine["is_running"] and state not in ("starting", "restarting") else state


def of_slurm(runner: Runner) -> dict[str, str]:
    """Returns the states of Slurm's daemons, where slurmd starts at boot."""
    if not runner.files.matching("/etc/systemd/system/*.wants/slurmd.service"):
        return {}
    states = {name: of_unit(runner, name) for name in ("slurmd", "munge")}
    return {name: state for name, state in states.items() if state}


def _properties(runner: Runner, unit: str) -> dict[str, str]:
    program = runner.files.find_program("systemctl")
    if program is None:
        return {}
    shown = assignments(runner.run(program, ["show", _PROPERTIES, unit]).stdout)
    if shown.get("ActiveState"):
        return shown
    return {"ActiveState": runner.run(program, ["is-active", unit]).stdout.strip()}
