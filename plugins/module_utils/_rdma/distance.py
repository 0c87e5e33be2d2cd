"""How far apart two PCI functions are, in NCCL's terms."""

from __future__ import annotations

import posixpath

from .._facts.npu import PciFunction
from .._facts.rdma import Hca, Nearest

DISTANCES = ("PIX", "PXB", "PHB", "NODE", "SYS")


def distance(one: PciFunction, other: Hca) -> str:
    paths = [one["sysfs_path"], other["sysfs_path"]]
    shared = posixpath.commonpath(paths).split("/")
    host_bridge = next((depth for depth, name in enumerate(shared) if name.startswith("pci")), None)
    if host_bridge is None:
        return "NODE" if one["numa_node"] is not None and one["numa_node"] == other["numa_node"] else "SYS"
    if host_bridge == len(shared) - 1:
        return "PHB"
    # Below one switch, each side is a downstream port and then the function.
    return "PIX" if all(len(path.split("/")) - len(shared) <= 2 for path in paths) else "PXB"


def nearest_hcas(npus: list[PciFunction], hcas: list[Hca]) -> list[Nearest]:
    """Returns the nearest physical HCAs of each NPU's PCI function."""
    candidates = [hca for hca in hcas if hca["bus_id"] and not hca["virtual_function"]]
    if not candidates:
        return []
    nearest: list[Nearest] = []
    for npu in npus:
        distances = {hca["name"]: distance(npu, hca) for hca in candidates}
        best = min(distances.values(), key=DISTANCES.index)
        names = [name for name, found in distances.items() if found == best]
        nearest.append({"bus_id": npu["bus_id"], "hca": names[0], "hcas": names, "distance": best})
    return nearest
