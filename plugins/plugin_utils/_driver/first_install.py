"""Which hosts the playbook install takes."""

from __future__ import annotations

from ...module_utils._facts.npu import NpuFacts
from ...module_utils._host.errors import Refusal
from . import obstacles, state
from .installation import DriverInstallation


def _other_driver(npu: NpuFacts) -> str:
    # An upgrade that failed has left only the folder.
    if found := npu["driver_version"] or npu["installed_driver_version"] or npu["install_path"]:
        return f"it has a driver ({found}). The playbook rollout changes that, and converge configures the host"
    # A reboot would take a VM down with the host.
    for_vms = "vfio-pci" if npu.get("passed_through") else None
    bound = next((function["driver"] for function in npu["pci"] if function["driver"]), for_vms)
    return f"the kernel's driver {bound} has its NPUs" if bound else ""


def admit(installation: DriverInstallation) -> str:
    """Returns why the host is left alone, or an empty text. Refuses a new host that cannot take the driver."""
    host, npu = installation.host, installation.host.npu
    if not host.has_npus:
        return _other_driver(npu) if npu.get("passed_through") else "it has no NPUs"
    if unread := host.errors("install"):
        raise Refusal(f"cannot tell whether the host has a driver: {unread[0]}")
    driver = next((package for package in installation.packages if package.kind == "driver"), None)
    # This record lasts until the versions that run have been checked, by us or by a roll.
    last = installation.earlier_outcomes().get("driver")
    begun = last if last and last.get("first") else None
    if begun and not begun["failure"] and driver and driver.checksum == begun["checksum"]:
        return ""
    if not (begun and begun["failure"]) and (reason := _other_driver(npu)):
        # Such a host may run jobs by now, so it is taken only if it needs no package.
        return "" if not state.due(host, installation.packages) and installation.is_unfinished() else reason
    if driver is None:
        raise Refusal(f"the host has no driver, and rollout_targets has no driver package for {npu['generation']}")
    if lacking := obstacles.lacking(installation.needs(), installation.settings):
        raise Refusal(lacking)
    return ""
