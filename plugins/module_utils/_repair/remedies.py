"""The remedies that are a vendor tool's work. The caller has drained the whole host."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace

from .._hccn.tool import HccnTool
from .._host.errors import Gaps, Refusal, excerpt
from .._host.tools import Runner
from .._npu.chips import chip_label
from .._npu.install import locate
from .._npu.inventory import Inventory, read_inventory
from .._npu.smi_tool import address_of

_PROMPT = re.compile(r".*(may cause a system hang|\(Y/N\)|\[y/n\]).*\n")
_SUCCESS = re.compile(r"Reset \w+ successfully")
# With "in this SMP system" before the comma, it means only some of the host's chips.
_WHOLE_HOST = "will reboot all devices,"


class BusyError(Refusal):
    """An NPU is in use, or may be."""


@dataclass
class Remedies:
    runner: Runner
    # As the probe has them.
    source: str
    probe_timeout: float
    changed: bool = False

    def __post_init__(self) -> None:
        self._install = locate(self.runner.files, Gaps())
        self.runner = self.runner.with_libraries(self._install.library_folders)

    def require_idle(self) -> Inventory:
        """Returns the NPUs, or raises BusyError. Some jobs bypass the scheduler, and a reset may take every chip."""
        gaps = Gaps()
        try:
            found = read_inventory(replace(self.runner, timeout=self.probe_timeout), self._install, self.source, gaps)
        except Refusal as error:
            raise BusyError(f"the NPUs cannot be listed: {error}") from None
        for chip in found.chips:
            if chip["pids"]:
                raise BusyError(f"process {chip['pids'][0]} is on {chip_label(chip)}")
            if chip["pids"] is None:
                raise BusyError(f"the process list of {chip_label(chip)} cannot be read")
        # No job can use a chip that has no driver.
        is_driven = not found.pci or any(function["driver"] for function in found.pci)
        gap = next((gap for gap in gaps.errors if gap["area"] == "listing"), None)
        if is_driven and gap:
            raise BusyError(f"the driver does not say who uses it ({gap['what']}: {gap['why']})")
        return found

    def _incarnation(self, bus_id: str | None) -> int | None:
        """Returns the inode of the chip's sysfs folder. It changes with a reset, which takes the chip off the bus."""
        folder = self.runner.files.local(f"/sys/bus/pci/devices/{bus_id}")
        return os.stat(folder).st_ino if os.path.isdir(folder) else None

    def reset(self, addresses: list[list[str]]) -> bool:
        """Resets the chips, and returns whether each is known to have restarted.

        On A2 and A3, npu-smi prints success after a refusal too.
        """
        program = self.runner.files.required_program(*self._install.npu_smi_paths)
        found = self.require_idle()
        buses = {tuple(map(str, address_of(chip, found.generation))): chip["bus_id"] for chip in found.chips}
        before = {bus_id: self._incarnation(bus_id) for bus_id in (buses.get(tuple(one)) for one in addresses)}
        for number, address in enumerate(addresses):
            if number:
                self.require_idle()
            self.changed = True
            # In-band, since the other way needs a BMC and ipmitool.
            answer = replace(self.runner, replies="y\ny\n").run(program, ["set", "-t", "reset", *address, "-m", "1"])
            if answer.status or not _SUCCESS.search(answer.stdout):
                said = excerpt(_PROMPT.sub("", answer.text)) or "no output"
                raise Refusal(f"`{answer.command}` exited with {answer.status}: {said}")
            if _WHOLE_HOST in answer.stdout:
                break
        return all(self._incarnation(bus_id) not in (old, None) for bus_id, old in before.items())

    def restore(self, ports: list[int]) -> None:
        """Gives ports the settings of hccn.conf, as a boot does."""
        tool = HccnTool(self.runner, self._install)
        for port in ports:
            self.require_idle()
            self.changed = True
            tool.change("-i", port, "-cfg", "recovery")
