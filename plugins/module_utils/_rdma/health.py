"""What `health` adds to the `npufleet_rdma` fact."""

from __future__ import annotations

from .._facts.npu import PciFunction
from .._facts.rdma import HcaPort, RdmaFacts
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .acs import add_redirects, passes_devices_through

# These counters are narrow, and stop at their highest value.
_BITS = {
    "link_downed": 8,
    "link_error_recovery": 8,
    "symbol_error": 16,
    "port_rcv_errors": 16,
    "local_link_integrity_errors": 4,
    "excessive_buffer_overrun_errors": 4,
}
# The other bit of a key says that the port is a full member.
_PARTITION = 0x7FFF


def add_health(files: HostFiles, facts: RdmaFacts, npus: list[PciFunction]) -> None:
    for hca in facts["devices"]:
        for port in hca["ports"]:
            folder = SysfsFolder(files, f"/sys/class/infiniband/{hca['name']}/ports/{port['number']}")
            _add_counters(files, folder, port)
            port["pkeys"] = _read_pkeys(folder) if port["link_layer"] == "InfiniBand" else {}
    add_redirects(files, facts["nearest"], npus, facts["devices"])
    facts["passes_devices_through"] = passes_devices_through(files)


def _add_counters(files: HostFiles, folder: SysfsFolder, port: HcaPort) -> None:
    counters = port["counters"]
    more = {name: folder.number(f"counters/{name}") for name in _BITS if name not in counters}
    netdev = next(filter(None, (gid["netdev"] for gid in port["gids"])), None)
    if netdev:
        more["carrier_changes"] = SysfsFolder(files, f"/sys/class/net/{netdev}").number("carrier_changes")
    counters.update({name: count for name, count in more.items() if count is not None})
    port["full_counters"] = [name for name, bits in _BITS.items() if counters.get(name) == 2**bits - 1]


def _read_pkeys(folder: SysfsFolder) -> dict[str, int] | None:
    keys = {str(slot): folder.number(f"pkeys/{slot}", 16) for slot in folder.numbered("pkeys")}
    if keys.get("0") is None:
        return None
    return {slot: key for slot, key in keys.items() if key and key & _PARTITION}
