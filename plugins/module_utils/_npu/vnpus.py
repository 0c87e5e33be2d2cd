"""The virtual NPUs that a host's chips were cut into. The driver's files tell it, so it costs no launch."""

from __future__ import annotations

import re

from .._facts.chip_health import Vnpu
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder

# The driver numbers them from 100, and gives each chip 16 numbers.
_FIRST_ID, _IDS_PER_CHIP = 100, 16


def read_vnpus(files: HostFiles) -> list[Vnpu]:
    suffixes = (re.fullmatch(r"vdavinci([0-9]{3,4})", name) for name in files.names("/dev", "vdavinci*"))
    chips = {int(suffix[1]): (int(suffix[1]) - _FIRST_ID) // _IDS_PER_CHIP for suffix in suffixes if suffix}
    # One that a guest holds has no node. Only root may read this list, and older drivers have none.
    for block in re.split(r"(?m)^udevid ", SysfsFolder(files, "/proc/uda").text("udevice") or ""):
        virtual = re.match(r"(?s)([0-9]{1,9}) .*mia para: phy_devid ([0-9]{1,9})", block)
        if virtual:
            chips[int(virtual[1])] = int(virtual[2])
    return [{"id": number, "physical_id": chips[number]} for number in sorted(chips)]
