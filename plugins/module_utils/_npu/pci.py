"""NPUs as the PCI bus sees them, with or without a driver."""

from __future__ import annotations

import re
from typing import Iterator

from .._facts.npu import PciFunction
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder

_DEVICES = "/sys/bus/pci/devices"
_HUAWEI = 0x19E5
# NPU ids also appear on bridges, and Kunpeng's own engines (0xa2xx) share the accelerator class.
_ACCELERATOR_CLASS = 0x1200
_NPU_IDS = range(0xD000, 0xE000)
# These drivers hold a function for a VM.
_FOR_GUESTS = re.compile(r"vfio|pci[-_]stub|pciback")
_BARS = 6


def read_pci(files: HostFiles) -> list[PciFunction]:
    """Returns the host's own NPUs."""
    return [
        {
            "bus_id": bus_id,
            "device_id": folder.text("device") or "",
            "subsystem_id": folder.text("subsystem_device"),
            "numa_node": folder.numa_node(),
            "driver": folder.link_name("driver"),
            "sysfs_path": folder.path,
            "pcie": folder.pcie_link(),
            "memory_regions": _memory_regions(folder),
        }
        for bus_id, folder in _npus(files)
        if not _is_passed_through(folder)
    ]


def read_passed_through(files: HostFiles) -> list[str]:
    return [bus_id for bus_id, folder in _npus(files) if _is_passed_through(folder)]


def _npus(files: HostFiles) -> Iterator[tuple[str, SysfsFolder]]:
    for bus_id in files.names(_DEVICES):
        folder = SysfsFolder(files, f"{_DEVICES}/{bus_id}")
        if folder.number("vendor", 16) != _HUAWEI or (folder.number("class", 16) or 0) >> 8 != _ACCELERATOR_CLASS:
            continue
        if (folder.number("device", 16) or 0) in _NPU_IDS and not folder.link_name("physfn"):
            yield bus_id, folder


def _is_passed_through(folder: SysfsFolder) -> bool:
    """Returns whether the function is set aside for a VM. The override counts even before its driver is loaded."""
    return bool(_FOR_GUESTS.search(folder.link_name("driver") or folder.text("driver_override") or ""))


def _memory_regions(folder: SysfsFolder) -> int | None:
    starts = re.findall(r"^0x([0-9a-f]+) ", folder.text("resource") or "", re.MULTILINE)
    return sum(int(start, 16) > 0 for start in starts[:_BARS]) if starts else None
