"""Gives a bare host the driver and firmware of its generation's target."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._driver.installer import UNFINISHED
from .._driver.first_install import admit
from .._driver.installation import DriverInstallation
from .._driver.state import due
from .._fleet.play import Play
from .._fleet.probes import probe_of, probed_host
from .._fleet.waiting import say
from . import driver
from .handover import CONVERGE_FAILURES
from .probe import targets_of
from .step import SKIPPED, Result, fleet_step, host_step

_MARK = {"path": UNFINISHED, "content": "The playbook install has yet to converge this host.\n"}


class InstallPreflight(TypedDict):
    driver_allow_reboot: bool
    npufleet_converge_roles: list[str]


def _installation(play: Play) -> DriverInstallation:
    target = targets_of(play).get(probed_host(play.host_name).npu.get("generation", ""))
    return driver.installation_of(play, target.packages if target else [])


@fleet_step
def check(play: Play) -> Result:
    play.preflight(InstallPreflight, ("driver", "rollout"))
    return {}


@host_step
def stage(play: Play) -> Result:
    """Stages the packages on a new host, and marks it, so that a later run can finish it."""
    installation = _installation(play)
    if reason := admit(installation):
        say(f"{play.host_name}: left alone, since {reason}")
        return {"is_new": False, "can_converge": False}
    # Check mode installs no driver, without which nothing can be planned.
    can_converge = not (play.is_check and due(installation.host, installation.packages))
    result = installation.stage([], driver.missing_consent(installation))
    if not play.is_check:
        result["changed"] |= play.call_in_root("_host_files", {"files": [_MARK]})["changed"]
    return {**result, "is_new": True, "can_converge": can_converge}


@host_step
def packages(play: Play) -> Result:
    return driver.install_and_verify(play, _installation(play))


@host_step
def finish(play: Play) -> Result:
    """Removes the mark from a host that has converged."""
    if "failure" in probe_of(play.host_name) or CONVERGE_FAILURES.find(play.host_name):
        return SKIPPED
    return play.call_in_root("_host_files", {"files": [{"path": UNFINISHED, "state": "absent"}]})
