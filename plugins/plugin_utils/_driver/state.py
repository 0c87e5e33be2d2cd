"""What a host's facts say about its driver: the versions that run, who uses it, and what works."""

from __future__ import annotations

from collections.abc import Iterable

from ...module_utils._npu.chips import chip_label
from .._fleet.host import Host
from .._fleet.text import listed
from .package import Package


def running(host: Host, kind: str) -> str | None:
    """Returns the version of the loaded driver or of the chips' firmware, which may differ from the one on disk."""
    if kind == "driver":
        return host.npu["driver_version"] or None
    versions = {chip["firmware_version"] or "unknown" for chip in host.npu["devices"]}
    return ", ".join(sorted(versions)) or None


def versions(host: Host) -> dict[str, str | None]:
    return {kind: running(host, kind) for kind in ("driver", "firmware")}


def is_running(host: Host, kind: str, version: str) -> bool:
    return (running(host, kind) or "").lower() == version.lower()


def due(host: Host, packages: Iterable[Package]) -> list[Package]:
    """Returns the packages to install, in the vendor's order: the firmware first, unless the host has no driver."""
    on_disk = (host.npu["installed_driver_version"] or "").lower()
    found = [
        package
        for package in packages
        if not is_running(host, package.kind, package.version)
        # The next boot would load another.
        or (package.kind == "driver" and on_disk != package.version.lower())
    ]
    first = "firmware" if host.npu["driver_version"] and on_disk else "driver"
    return sorted(found, key=lambda package: package.kind != first)


def users(host: Host) -> str:
    """Names what uses the NPUs. The text is empty only if every chip that the driver lists is known to be idle."""
    # A driver whose tools a failed upgrade has removed cannot be asked. Its installer looks for itself.
    is_bound = any(function["driver"] for function in host.npu["pci"])
    if is_bound and host.npu["installed_driver_version"] and host.errors("listing"):
        return f"the driver to say who uses it ({host.errors('listing')[0]})"
    names = host.system["processes"]
    found = [f"process {pid} ({names[pid] or 'no name'})" for pid in sorted(names, key=int)]
    found += [f"the process list of {chip_label(chip)}" for chip in host.npu["devices"] if chip["pids"] is None]
    return listed(found, 4) if found else ""


def signs_of_life(host: Host) -> list[str]:
    """Returns the chips, links and addresses that work now, and so must work again after a reboot."""
    signs = [f"NPU {physical_id}" for physical_id in host.chips]
    for physical_id, port in host.ports.items():
        if port["link"] == "UP":
            signs.append(f"the link of port {physical_id}")
        if port["address"] or port.get("ipv6_address"):
            signs.append(f"the address of port {physical_id}")
    for physical_id, chip in host.chips.items():
        if chip["ub"] and any(port["link"] == "UP" for port in chip["ub"]["ports"] or ()):
            signs.append(f"the UB links of NPU {physical_id}")
    for name, hca in host.hcas.items():
        if any(port["state"] == "ACTIVE" for port in hca["ports"]):
            signs.append(f"the link of {name}")
        if any(port["best_gid"] for port in hca["ports"]):
            signs.append(f"the address of {name}")
    return signs


def missing_signs(host: Host, signs: Iterable[str]) -> str:
    """Names those of the earlier signs of life that the host lacks now, or returns an empty text."""
    alive = signs_of_life(host)
    absent = [sign for sign in signs if sign not in alive]
    return listed(absent, 4) if absent else ""
