"""One host's turn in a roll. Every host of a wave takes every step, and its journal decides which are its own."""

from __future__ import annotations

from dataclasses import replace

from ansible.errors import AnsibleError

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Step
from .._converge.apply import Applier
from .._fleet.play import Play
from .._fleet.probes import probed_host
from .._fleet.settings import HOST_ROLES, Settings
from .._rollout.host_steps import HostSteps
from .._rollout.turn import TURNS
from . import driver, labels, probe, site
from .step import Result, host_step
from .wave import running_wave


def _steps(play: Play) -> HostSteps:
    turn, settings = TURNS.get(play.host_name), driver.settings_of(play)
    target = probe.targets_of(play)[turn.generation]
    return HostSteps(
        turn, probed_host(play.host_name), settings, target, play.call_in_root, lambda: driver.reboot(play, settings)
    )


def _probe(play: Play) -> None:
    """The host's next step or gate reports a failure."""
    probe.run(play, "roll")


@host_step
def stage(play: Play) -> Result:
    """Gates the host, keeps its files and stages the packages."""
    _probe(play)
    return _steps(play).take(Step.STAGE)


@host_step
def evict(play: Play) -> Result:
    """Drains one node, for a scheduler whose module takes one at a time. Its task is delegated to the controller."""
    try:
        running_wave(play).drain([play.host_name])
    except AnsibleError as error:
        raise Refusal(str(error)) from None
    if failure := TURNS.get(play.host_name).failure:
        raise Refusal(failure)
    return {}


@host_step
def change(play: Play) -> Result:
    """Waits until the NPUs are idle, installs the packages, reboots, converges, and probes the result."""
    steps = _steps(play)
    installed = steps.take(Step.INSTALL)
    steps.take(Step.CONVERGE)
    if steps.turn.step is not Step.CONVERGE:
        return {"has_checks": False}
    _probe(play)
    applier = Applier(probed_host(play.host_name), play.call, is_check=False)
    if not applier.host.failure:
        applier.apply_roles()
    _probe(play)
    return {
        "changed": True,
        "changed_parts": [*installed.get("changed_parts", ()), *applier.parts],
        "diff": [*installed.get("diff", ()), *applier.diff],
        "warnings": applier.warnings,
        "has_checks": site.has_checks(play),
    }


@host_step
def release(play: Play) -> Result:
    """Ends the way back, as jobs will return. It only writes the journal, which counts as no change."""
    _steps(play).take(Step.RELEASE)
    return {}


@host_step
def label(play: Play) -> Result:
    turn = TURNS.get(play.host_name)
    if turn.failure and not turn.has_stopped:
        raise Refusal(turn.failure)
    return labels.write_files(play)


@host_step
def soak(play: Play) -> Result:
    """Lets the host run jobs, and probes it afterwards."""
    steps = _steps(play)
    steps.take(Step.SOAK)
    if steps.turn.failure or steps.turn.busy or not steps.turn.settings["rollout_soak"]:
        return {"has_checks": False}
    _probe(play)
    return {"has_checks": site.has_checks(play)}


@host_step
def finish(play: Play) -> Result:
    _steps(play).take(Step.DONE)
    return {}


def _renew_check_without_target(play: Play) -> None:
    """The host is back on its old driver and files, for which a check with the target's values would drain it."""
    host, settings = probed_host(play.host_name), play.read_checked(Settings, HOST_ROLES)
    if expected := settings["npufleet_expect"]:
        settings = {**settings, "npufleet_expect": {**expected, "driver_version": None, "firmware_version": None}}
    Applier(replace(host, settings=settings), play.call).renew_check()


@host_step
def fail(play: Play, *, reason: str) -> Result:
    """Notes the failure, and with rollout_rollback puts the previous driver and configuration back."""
    steps = _steps(play)
    if not steps.fail(reason or "a task failed"):
        return {}
    _probe(play)
    steps = _steps(play)
    try:
        steps.roll_back()
        _renew_check_without_target(play)
    except Refusal as error:
        steps.fail(str(error))
    # For the versions in the report.
    _probe(play)
    return {"changed": True, "notes": [steps.turn.rollback]}
