"""NPUs as the PCI bus sees them, with or without a driver."""

from __future__ import annotations

from .._facts.npu import PciFunction
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder

_DEVICES = "/sys/bus/pci/devices"
_HUAWEI = 0x19E5
# NPU ids also appear on bridges, and Kunpeng's own engines (0xa2xx) share the accelerator class.
_ACCELERATOR_CLASS = 0x1200
_NPU_IDS = range(0xD000, 0xE000)


def read_pci(files: HostFiles) -> list[PciFunction]:
    functions: list[PciFunction] = []
    for bus_id in files.names(_DEVICES):
        folder = SysfsFolder(files, f"{_DEVICES}/{bus_id}")
        if folder.number("vendor", 16) != _HUAWEI or (folder.number("class", 16) or 0) >> 8 != _ACCELERATOR_CLASS:
            continue
        device_id = folder.text("device")
        if device_id and folder.number("device", 16) in _NPU_IDS and not folder.link_name("physfn"):
            functions.append(
                {
                    "bus_id": bus_id,
                    "device_id": device_id,
                    "subsystem_id": folder.text("subsystem_device"),
                    "numa_node": folder.numa_node(),
                    "driver": folder.link_name("driver"),
                    "sysfs_path": folder.path,
                    "pcie": folder.pcie_link(),
                }
            )
    return functions
