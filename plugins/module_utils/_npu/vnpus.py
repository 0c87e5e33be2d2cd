"""The virtual NPUs that a host's chips were cut into, and which of them containers have."""

from __future__ import annotations

import re

from .._facts.chip_health import Vnpu
from .._facts.npu import NpuFacts
from .._host.errors import Gaps
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .install import locate

# The driver numbers them from 100, and gives each chip 16 numbers.
_FIRST_ID, _IDS_PER_CHIP = 100, 16
# The columns are the vNPU, its group, its container and its status.
_ROW = re.compile(r"(?m)^\| +([0-9]{3,4}) +\|[^|\n]*\|[^|\n]*\| +([01]) +\|")


def read_vnpus(files: HostFiles) -> list[Vnpu]:
    suffixes = (re.fullmatch(r"vdavinci([0-9]{3,4})", name) for name in files.names("/dev", "vdavinci*"))
    chips = {int(suffix[1]): (int(suffix[1]) - _FIRST_ID) // _IDS_PER_CHIP for suffix in suffixes if suffix}
    # One that a guest holds has no node.
    for block in _blocks(files):
        virtual = re.match(r"(?s)([0-9]{1,9}) .*mia para: phy_devid ([0-9]{1,9})", block)
        if virtual:
            chips[int(virtual[1])] = int(virtual[2])
    return [{"id": number, "physical_id": chips[number]} for number in sorted(chips)]


def read_use(runner: Runner, npu: NpuFacts) -> dict[str, bool]:
    """Returns whether a container has each vNPU. npu-smi is launched only where the driver's list shows none."""
    files = runner.files
    chips = {str(one["id"]): one["physical_id"] for one in npu.get("vnpus", ())}
    chips = {number: chip for number, chip in chips.items() if files.exists(f"/dev/vdavinci{number}")}
    if not chips:
        return {}
    used = {block.partition(" ")[0]: "has used by container" in block for block in _blocks(files)}
    in_doubt, install = {chip for number, chip in chips.items() if not used.get(number)}, locate(files, Gaps())
    program, runner = files.program(*install.npu_smi_paths), runner.with_libraries(install.library_folders)
    for chip in npu["devices"]:
        if program and chip["physical_id"] in in_doubt:
            answer = runner.run(program, ["info", "-t", "info-vnpu", "-i", chip["card_id"], "-c", chip["chip_id"]])
            for number, status in _ROW.findall(answer.stdout):
                used[number] = used.get(number) or status == "1"
    return {number: used[number] for number in chips if number in used}


def _blocks(files: HostFiles) -> list[str]:
    """Returns the driver's entry for each device. Only root may read this list, and older drivers have none."""
    return re.split(r"(?m)^udevid ", SysfsFolder(files, "/proc/uda").text("udevice") or "")
