"""What a job gets of the CPUs, the memory, the disks and the kernel's tables."""

from __future__ import annotations

import os
import posixpath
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
_DEFAULT_MEMLOCK = 8 << 20
_SYSCTLS = (
    *("net/core/somaxconn", "net/ipv4/tcp_max_syn_backlog", "net/ipv4/tcp_syncookies", "net/ipv4/ip_forward"),
    *("net/netfilter/nf_conntrack_count", "net/netfilter/nf_conntrack_max", "net/ipv4/neigh/default/gc_thresh3"),
    *("net/bridge/bridge-nf-call-iptables", "kernel/pid_max", "kernel/threads-max"),
)
# Each one's file below /proc, its place there, and the base of its digits.
_IN_USE = {
    "neighbours": ("net/stat/arp_cache", r"\n([0-9a-f]{8})\b", 16),
    "threads": ("loadavg", r"/(\d+)", 10),
    "files": ("sys/fs/file-nr", r"^(\d+)", 10),
    "file-max": ("sys/fs/file-nr", r"\s(\d+)$", 10),
    "MemAvailable": ("meminfo", r"MemAvailable:\s+(\d+)", 10),
}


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
    return [found for found in (_of_slurmd(files), *_of_logins(files)) if found]


def _of_slurmd(files: HostFiles) -> Limits | None:
    """Returns slurmd's hard limits, which cap those that a job takes from the shell that submitted it."""
    pids = ((files.read(path) or "").strip() for path in _SLURMD_PIDS)
    pid = next(filter(str.isdecimal, pids), None)
    text = SysfsFolder(files, f"/proc/{pid}").text("limits") if pid else None
    hard = dict(re.findall(r"Max (locked memory|open files) +\w+ +(unlimited|\d+)", text or ""))
    if not hard:
        return None
    return {"holder": "slurmd", "memlock": hard.get("locked memory"), "open_files": hard.get("open files")}


def _of_logins(files: HostFiles) -> list[Limits]:
    """Returns the limits of `*`, and of each account or group to which its own lines give others."""
    if not files.exists(LIMITS_FILE):
        return []
    given: dict[str, dict[str, float]] = {"*": {}}
    for path in (LIMITS_FILE, *files.matching("/etc/security/limits.d/*.conf")):
        for who, kind, item, value in LIMIT.findall(files.read(path) or ""):
            for side in ("soft", "hard") if kind == "-" else (kind,):
                given.setdefault(who, {})[f"{side} {item}"] = int(value) if value.isdecimal() else float("inf")
    given.pop("root", None)
    found = {who: _in_force({**given["*"], **own}) for who, own in given.items()}
    return [
        {"holder": "logins" if who == "*" else f"logins of {who}", "memlock": pair[0], "open_files": pair[1]}
        for who, pair in found.items()
        if who == "*" or pair != found["*"]
    ]


def _in_force(given: dict[str, float]) -> list[str | None]:
    # Runtimes raise their own limit on open files to the hard one, and libibverbs raises none.
    sides = [given[key] * 1024 for key in ("soft memlock", "hard memlock") if key in given]
    # Where one side is not set, it stays at the default and undoes a rise of the other.
    memlock = min(sides) if len(sides) == 2 or (sides and sides[0] <= _DEFAULT_MEMLOCK) else None
    values = (memlock, given.get("hard nofile"))
    return [None if value is None else str(value).replace("inf", "unlimited") for value in values]


def kernel_numbers(files: HostFiles) -> dict[str, int] | None:
    proc, found = SysfsFolder(files, "/proc"), {}
    for path in _SYSCTLS:
        found[posixpath.basename(path)] = proc.number(f"sys/{path}")
    for name, (path, pattern, base) in _IN_USE.items():
        match = re.search(pattern, proc.text(path) or "")
        found[name] = int(match[1], base) if match else None
    return {name: number for name, number in found.items() if number is not None} or None
