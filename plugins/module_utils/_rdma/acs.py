"""Whether the PCIe switch between an NPU and its HCA sends their traffic by way of the CPU."""

from __future__ import annotations

import posixpath
from functools import lru_cache
from pathlib import PurePosixPath

from .._facts.npu import PciFunction
from .._facts.rdma import Hca, Nearest
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder

_EXTENDED, _ACS = 0x100, 0x000D
# Of requests, and of completions.
_REDIRECTS = 0x04 | 0x08
# As many as fit, so that a loop in the list ends.
_MAX_CAPABILITIES = 480


def _redirects(files: HostFiles, bridge: str) -> bool | None:
    """Returns whether the bridge's ACS redirects traffic, or None without root, who alone may read that far."""
    path = f"{bridge}/config"
    try:
        with open(files.local(path), "rb", buffering=0) as config:

            def word(offset: int) -> bytes:
                config.seek(offset)
                return config.read(4)

            if not word(_EXTENDED - 4):
                return None
            offset, registers = _EXTENDED, b""
            for __ in range(_MAX_CAPABILITIES):
                header = int.from_bytes(word(offset), "little")
                if header & 0xFFFF == _ACS:
                    registers = word(offset + 4)
                offset = header >> 20 & 0xFFC
                if registers or offset < _EXTENDED:
                    break
    except OSError:
        return None
    # A capture gets a space that holds this capability alone, because another holds a serial number.
    files.note(path, (bytes(_EXTENDED) + (_ACS.to_bytes(4, "little") + registers if registers else b"")).hex())
    return bool(int.from_bytes(registers[2:], "little") & _REDIRECTS)


def add_redirects(files: HostFiles, nearest: list[Nearest], npus: list[PciFunction], hcas: list[Hca]) -> None:
    paths = {**{npu["bus_id"]: npu["sysfs_path"] for npu in npus}, **{hca["name"]: hca["sysfs_path"] for hca in hcas}}
    redirects = lru_cache(None)(lambda bridge: _redirects(files, bridge))
    for entry in nearest:
        bridges: set[str] = set()
        # From further away, the traffic passes the CPU in any case.
        if entry["distance"] in ("PIX", "PXB"):
            for name in entry["hcas"]:
                ends = [paths[entry["bus_id"]], paths[name]]
                shared = posixpath.commonpath(ends)
                above = (str(parent) for end in ends for parent in PurePosixPath(end).parents)
                bridges.update(bridge for bridge in above if len(bridge) > len(shared))
        found = sorted(posixpath.basename(bridge) for bridge in bridges if redirects(bridge))
        entry["redirecting_bridges"] = found if found or None not in map(redirects, bridges) else None


def passes_devices_through(files: HostFiles) -> bool:
    """Returns whether VFIO has a numbered node, which stands for a group of devices that a VM may take."""
    return bool(SysfsFolder(files, "/dev").numbered("vfio"))
