"""Who may use the NPUs and HCAs, and how the kernel presents them."""

from __future__ import annotations

import re
import stat

from .._facts.npu import NpuFacts
from .._facts.rdma import RdmaFacts
from .._facts.state import Claim
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder

CONTAINER_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{64}(?![0-9a-f])")
_NAMESPACE = re.compile(r"^ns_id (\d{1,9}) .*?root_tgid (\d{1,9}) (.*)", re.MULTILINE)
# The host itself and privileged containers have the ids from here on, and keep nobody out.
_FIRST_PRIVILEGED = 128


def claims(files: HostFiles) -> list[Claim] | None:
    devices = files.read("/proc/uda/udevice")
    if devices is None:
        return None
    chips: dict[str, list[int]] = {}
    for block in re.split(r"(?m)^(?=udevid )", devices):
        held = re.match(r"udevid (\d{1,9}) .*has used by container, ns id (\d+)", block, re.DOTALL)
        if held:
            chips.setdefault(held[2], []).append(int(held[1]))
    # Reading this file makes the driver drop the claims of containers that have ended, so it is read only at need.
    namespaces = _NAMESPACE.findall(files.read("/proc/uda/namespace_node") or "") if chips else []
    return [
        _claim(SysfsFolder(files, f"/proc/{pid}"), chips[number])
        for number, pid, rest in namespaces
        # The mark is on the reader's own namespace.
        if number in chips and int(number) < _FIRST_PRIVILEGED and "(#)" not in rest
    ]


def _claim(process: SysfsFolder, chips: list[int]) -> Claim:
    ids = CONTAINER_ID.findall(process.text("cgroup") or "")
    container = ids[-1][:12] if ids else None
    return {"chips": chips, "pid": int(process.name), "process": process.text("comm"), "container": container}


def node_modes(files: HostFiles, npu: NpuFacts, rdma: RdmaFacts) -> dict[str, str]:
    paths = [
        *(chip["node"] for chip in npu["devices"]),
        *npu["container_paths"]["nodes"],
        *(hca["uverbs"] for hca in rdma["devices"]),
    ]
    modes = {path: files.mode(path) for path in paths if path}
    return {path: f"{stat.S_IMODE(mode):04o}" for path, mode in modes.items() if mode and not mode & stat.S_IROTH}


def translated(files: HostFiles, npu: NpuFacts) -> list[str]:
    """Returns the NPUs whose DMA is translated. The other types are `identity` and, for a VM, `unmanaged`."""
    groups = {one["bus_id"]: SysfsFolder(files, f"{one['sysfs_path']}/iommu_group") for one in npu["pci"]}
    return [bus_id for bus_id, group in groups.items() if group.text("type") in ("DMA", "DMA-FQ")]


def rdma_netns(files: HostFiles) -> str | None:
    """Returns the RDMA namespace mode. `rdma system set netns` changes the same variable of the kernel."""
    is_shared = SysfsFolder(files, "/sys/module/ib_core/parameters").text("netns_mode")
    return {"Y": "shared", "N": "exclusive"}.get(is_shared or "")
