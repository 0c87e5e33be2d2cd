"""What a job gets of the CPUs, the memory and the disks."""

from __future__ import annotations

import os
import re
from collections import Counter
from pathlib import PurePosixPath

from .._facts.state import Cpus, Limits, Space
from .._host.errors import os_failure
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder

# CANN writes its logs and caches below the home folder. Not /home, where a dead NFS server would hang the probe.
FOLDERS = ("/dev/shm", "/tmp", "/root", "/var/log", "/var/lib/docker", "/var/lib/containerd", "/var/lib/kubelet")
LIMITS_FILE = "/etc/security/limits.conf"
LIMIT = re.compile(
    r"^[ \t]*([^#\s]+)[ \t]+(soft|hard|-)[ \t]+(memlock|nofile)[ \t]+(unlimited|infinity|-1|\d{1,20})\b", re.MULTILINE
)
_SLURMD_PIDS = ("/run/slurmd.pid", "/run/slurm/slurmd.pid", "/run/slurm-llnl/slurmd.pid")


def cpus(files: HostFiles) -> Cpus:
    top = SysfsFolder(files, "/sys/devices/system/cpu")
    # Kernels before 4.4 have a folder for each CPU, and none for policies.
    paths = [f"cpufreq/{name}" for name in files.names(f"{top.path}/cpufreq", "policy*")]
    policies = [top.child(path) for path in paths or (f"{name}/cpufreq" for name in files.names(top.path, "cpu[0-9]*"))]
    caps = ((policy.number("scaling_max_freq"), policy.number("cpuinfo_max_freq")) for policy in policies)
    return {
        "driver": policies[0].text("scaling_driver") if policies else None,
        "governors": dict(Counter(filter(None, (policy.text("scaling_governor") for policy in policies)))),
        "cap_percent": min((100 * cap // highest for cap, highest in caps if cap and highest), default=None),
    }


def swap_mib(files: HostFiles) -> int | None:
    text = files.read("/proc/swaps")
    return None if text is None else sum(map(int, re.findall(r"\s(?:file|partition)\s+(\d+)", text))) >> 10


def space(files: HostFiles) -> dict[str, Space]:
    # A container may have the host's folders read-only, so our own view does not count. A later mount hides an earlier.
    rows = map(str.split, (SysfsFolder(files, "/proc/1").text("mounts") or "").splitlines())
    read_only = {row[1]: "ro" in row[3].split(",") for row in rows if len(row) > 3}
    found: dict[str, Space] = {}
    for folder in filter(files.is_dir, FOLDERS):
        try:
            usage = os.statvfs(files.local(folder))
        except OSError as error:
            raise os_failure(folder, error) from error
        path = PurePosixPath(files.resolve(folder))
        found[folder] = {
            "size_mib": usage.f_blocks * usage.f_frsize >> 20,
            "free_mib": usage.f_bavail * usage.f_frsize >> 20,
            "free_inodes": usage.f_favail if usage.f_files else None,
            "read_only": next((read_only[up] for up in map(str, (path, *path.parents)) if up in read_only), False),
        }
    return found


def limits(files: HostFiles) -> list[Limits]:
    return [found for found in (_of_slurmd(files), _of_logins(files)) if found]


def _of_slurmd(files: HostFiles) -> Limits | None:
    """Returns slurmd's hard limits, which cap those that a job takes from the shell that submitted it."""
    pids = ((files.read(path) or "").strip() for path in _SLURMD_PIDS)
    pid = next(filter(str.isdecimal, pids), None)
    text = SysfsFolder(files, f"/proc/{pid}").text("limits") if pid else None
    hard = dict(re.findall(r"Max (locked memory|open files) +\w+ +(unlimited|\d+)", text or ""))
    if not hard:
        return None
    return {"holder": "slurmd", "memlock": hard.get("locked memory"), "open_files": hard.get("open files")}


def _of_logins(files: HostFiles) -> Limits | None:
    if not files.exists(LIMITS_FILE):
        return None
    given: dict[str, dict[str, float]] = {"memlock": {}, "nofile": {}}
    for path in (LIMITS_FILE, *files.matching("/etc/security/limits.d/*.conf")):
        for who, kind, item, value in LIMIT.findall(files.read(path) or ""):
            # Runtimes raise their own limit on open files to the hard one, and libibverbs raises none.
            if who != "root" and kind in ("-", "soft" if item == "memlock" else "hard"):
                given[item][who] = int(value) if value.isdecimal() else float("inf")

    def most(item: str, unit: int) -> str | None:
        return str(max(given[item].values()) * unit).replace("inf", "unlimited") if given[item] else None

    return {"holder": "logins", "memlock": most("memlock", 1024), "open_files": most("nofile", 1)}
