"""What `health` adds to the `npufleet_rdma` fact."""

from __future__ import annotations

from .._facts.npu import PciFunction
from .._facts.rdma import Hca, HcaPort, RdmaFacts
from .._host.files import HostFiles
from .._host.network import default_interface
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
# Of mlx5 and of soft-RoCE.
_RETRIES_EXCEEDED = ("req_transport_retries_exceeded", "retry_exceeded_err")
# The other bit of a key says that the port is a full member.
_PARTITION = 0x7FFF


def add_health(files: HostFiles, facts: RdmaFacts, npus: list[PciFunction]) -> None:
    for hca in facts["devices"]:
        for port in hca["ports"]:
            folder = SysfsFolder(files, f"/sys/class/infiniband/{hca['name']}/ports/{port['number']}")
            _add_counters(files, folder, hca, port)
            port["pkeys"] = _read_pkeys(folder) if port["link_layer"] == "InfiniBand" else {}
    add_redirects(files, facts["nearest"], npus, facts["devices"])
    facts["passes_devices_through"] = passes_devices_through(files)
    facts["default_route_drops"] = _carrier_drops(files, default_interface(files))


def _carrier_drops(files: HostFiles, netdev: str | None) -> dict[str, int]:
    """Returns how often the netdev has lost its carrier, and each one below it. A bond hides its members' losses."""
    counts: dict[str, int | None] = {}
    pending = [netdev] if netdev else []
    while pending:
        name = pending.pop()
        folder = SysfsFolder(files, f"/sys/class/net/{name}")
        counts[name] = folder.number("carrier_down_count")
        # A bridge's ports may lead to containers and VMs, which come and go.
        links = [] if files.names(folder.path, "bridge") else files.names(folder.path, "lower_*")
        below = {*(link[len("lower_") :] for link in links), *(folder.text("bonding/slaves") or "").split()}
        pending += sorted(below.difference(counts))
    return {f"{name} carrier_down_count": count for name, count in counts.items() if count is not None}


def _add_counters(files: HostFiles, folder: SysfsFolder, hca: Hca, port: HcaPort) -> None:
    counters = port["counters"]
    more = {name: folder.number(f"counters/{name}") for name in _BITS if name not in counters}
    more.update({name: folder.number(f"hw_counters/{name}") for name in _RETRIES_EXCEEDED})
    netdev = next(filter(None, (gid["netdev"] for gid in port["gids"])), None)
    if netdev:
        more["carrier_changes"] = SysfsFolder(files, f"/sys/class/net/{netdev}").number("carrier_changes")
    # InfiniBand's GIDs name no netdev.
    if not netdev and len(hca["ports"]) == 1:
        netdev = next((one["name"] for one in hca["netdevs"]), None)
    more.update(_carrier_drops(files, netdev))
    counters.update({name: count for name, count in more.items() if count is not None})
    port["full_counters"] = [name for name, bits in _BITS.items() if counters.get(name) == 2**bits - 1]


def _read_pkeys(folder: SysfsFolder) -> dict[str, int] | None:
    keys = {str(slot): folder.number(f"pkeys/{slot}", 16) for slot in folder.numbered("pkeys")}
    if keys.get("0") is None:
        return None
    return {slot: key for slot, key in keys.items() if key and key & _PARTITION}
