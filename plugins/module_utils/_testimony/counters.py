"""The kernel's counts of memory and PCIe errors that could not be corrected."""

from __future__ import annotations

import re
from typing import Iterator, Mapping

from .._facts.testimony import Statement
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .statements import FAULT, statement

_CONTROLLERS = "/sys/devices/system/edac/mc"


def read(files: HostFiles, devices: Mapping[str, str]) -> Iterator[Statement]:
    for name in files.names(_CONTROLLERS, "mc[0-9]*"):
        count = SysfsFolder(files, f"{_CONTROLLERS}/{name}").number("ue_count")
        if count:
            yield statement("memory", FAULT, "EDAC", f"{name} has had uncorrected errors", count)
    lost = re.search(r"HardwareCorrupted: +([1-9]\d* kB)", SysfsFolder(files, "/proc").text("meminfo") or "")
    if lost:
        yield statement("memory", FAULT, "/proc/meminfo", f"the kernel has retired {lost[1]} of corrupt memory")
    for bus_id in devices:
        function = SysfsFolder(files, f"/sys/bus/pci/devices/{bus_id}")
        for weight in ("fatal", "nonfatal"):
            counts = dict(re.findall(r"(?m)^(\w+) ([1-9]\d{0,18})$", function.text(f"aer_dev_{weight}") or ""))
            total = int(counts.pop(f"TOTAL_ERR_{weight.upper()}", 0))
            # A healthy device also reports a request that it does not support.
            if total and [*counts] != ["UnsupReq"]:
                yield statement("pcie", FAULT, "AER", f"{bus_id} has had {weight} errors: {' '.join(counts)}", total)
