"""Stages and installs the driver and the firmware that a host's variables name."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._host.errors import Refusal
from .._converge.apply import Applier
from .._driver.installation import DriverInstallation
from .._driver.package import Package, declared_packages
from .._driver.state import signs_of_life
from .._fleet.play import Play
from .._fleet.probes import probe_of, probed_host
from .._fleet.variables import DriverVariables
from .._fleet.waiting import say
from . import changes
from .step import Result, host_step


def settings_of(play: Play) -> DriverVariables:
    """Returns the variables of the role driver, with the deadlines of the host's target."""
    probed = probe_of(play.host_name).get("settings")
    return play.read_checked(DriverVariables, ("driver",), probed["from_target"] if probed else None)


def installation_of(play: Play, packages: Sequence[Package]) -> DriverInstallation:
    host = probed_host(play.host_name)
    if host.failure:
        raise Refusal(host.failure)
    return DriverInstallation(play.call_in_root, host, settings_of(play), packages, host.name, play.is_check)


def missing_consent(installation: DriverInstallation) -> str | None:
    return None if installation.settings["driver_allow_reboot"] else "driver_allow_reboot"


def reboot(play: Play, settings: DriverVariables) -> None:
    say(f"{play.host_name}: rebooting")
    if failure := play.reboot("npufleet has installed an NPU driver or firmware", settings["driver_reboot_timeout"]):
        raise Refusal(failure)


def install_and_verify(play: Play, installation: DriverInstallation) -> Result:
    signs, installed = signs_of_life(installation.host), installation.install(missing_consent(installation))
    result = changes.on_host(play, {**installed, "changed": installed["changed"] or installed["reboot"]})
    try:
        if installed["reboot"] and not play.is_check:
            reboot(play, installation.settings)
        verified = installation.verify(signs)
    except Refusal as error:
        return {**result, "failed": True, "msg": str(error)}
    applier = Applier(installation.host, play.call, play.is_check)
    if result["changed"]:
        applier.renew_check()
    changes.on_host(play, applier.result())
    return {**result, "changed": result["changed"] or verified}


@host_step
def stage(play: Play) -> Result:
    installation = installation_of(play, declared_packages(settings_of(play)))
    return installation.stage([], missing_consent(installation))


@host_step
def install(play: Play) -> Result:
    return install_and_verify(play, installation_of(play, declared_packages(settings_of(play))))
