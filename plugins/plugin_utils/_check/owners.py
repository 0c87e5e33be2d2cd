"""Which Slurm job a process belongs to, by what only root can arrange.

A process's environment is not read. Its user can set it, and the read can hang while the process is in the driver.
"""

from __future__ import annotations

import re

from ...module_utils._host.files import HostFiles
from ...module_utils._host.sysfs import SysfsFolder

# Versions 1 and 2. From Slurm 26.05 the latter has the job's SLUID. Users can make groups below their own slice.
_CGROUP = re.compile(
    r"^[0-9]+:[^:]*:(?!\S*/user\.slice/)\S*?(?:/uid_[0-9]+|slurmstepd\.scope)/(?:job_([0-9]+)|(s[0-9A-Z]{13}))\b",
    re.MULTILINE,
)
_MAX_ANCESTORS = 64


class Owners:
    def __init__(self, files: HostFiles) -> None:
        self._files, self._proc = files, SysfsFolder(files, "/proc")

    def _status(self, pid: str, key: str) -> str:
        match = re.search(rf"^{key}:\s*(\S+)", self._proc.text(f"{pid}/status") or "", re.MULTILINE)
        return match[1] if match else ""

    def _step_of(self, pid: str) -> str | None:
        if self._status(pid, "Name") != "slurmstepd" or self._status(pid, "Uid") != "0":
            return None
        title = re.match(r"slurmstepd: \[(\w+)", self._proc.text(f"{pid}/cmdline") or "")
        return title[1] if title else None

    def running_jobs(self) -> set[str]:
        return set(filter(None, map(self._step_of, self._files.names("/proc", "[0-9]*"))))

    def job_of(self, pid: int) -> str | None:
        """Returns the id or SLUID of its job. A container's process has none, and without cgroups nor has an orphan."""
        group = _CGROUP.search(self._proc.text(f"{pid}/cgroup") or "")
        if group:
            return group[1] or group[2]
        ancestor = str(pid)
        for __ in range(_MAX_ANCESTORS):
            ancestor = self._status(ancestor, "PPid")
            job = self._step_of(ancestor) if ancestor else None
            if job or not ancestor:
                return job
        return None
