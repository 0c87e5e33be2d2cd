"""The kernel, memory, CPUs and uptime, which tell something only beside other facts or like hosts."""

from __future__ import annotations

import re

from .._facts.platform import Machine
from .files import HostFiles
from .sysfs import SysfsFolder


def read_machine(files: HostFiles) -> Machine:
    proc, cpus = SysfsFolder(files, "/proc"), SysfsFolder(files, "/sys/devices/system/cpu")
    memory = re.search(r"^MemTotal:\s+(\d+) kB", proc.text("meminfo") or "", re.MULTILINE)
    ranges = re.findall(r"(\d+)(?:-(\d+))?", cpus.text("online") or "")
    uptime = proc.leading_number("uptime")
    return {
        "kernel": proc.text("sys/kernel/osrelease"),
        "memory_mib": int(memory[1]) // 1024 if memory else None,
        "cpus": sum(int(last or first) - int(first) + 1 for first, last in ranges) or None,
        "uptime_seconds": None if uptime is None else int(uptime),
    }
