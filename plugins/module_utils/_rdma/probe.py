"""Assembles the `npufleet_rdma` fact from sysfs."""

from __future__ import annotations

import re
from typing import Collection

from .._facts.rdma import Bond, Hca, HcaPort, Netdev, RdmaFacts
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles
from .._host.network import local_ipv4_addresses
from .._host.sysfs import PCI_ADDRESS, SysfsFolder
from .._npu.pci import read_pci
from .distance import nearest_hcas
from .gids import add_subnets, best_gid, read_gids

_CLASS = "/sys/class/infiniband"
_CONNECTION_MANAGER = "/dev/infiniband/rdma_cm"
_ERROR_COUNTERS = {
    "counters": ("link_downed", "symbol_error", "port_rcv_errors"),
    "hw_counters": ("out_of_buffer", "out_of_sequence", "packet_seq_err", "local_ack_timeout_err"),
}


def natural_order(name: str) -> list[object]:
    """Sorts mlx5_2 before mlx5_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def probe_rdma(files: HostFiles, health: bool = False) -> RdmaFacts:
    gaps = Gaps()
    local_addresses = local_ipv4_addresses(files)
    nodes = _character_devices(files)
    hcas = []
    for name in sorted(files.names(_CLASS), key=natural_order):
        try:
            hcas.append(_read_hca(files, name, nodes.get(name, []), local_addresses, gaps))
        except Refusal as error:
            gaps.error("hca", name, error)
    add_subnets(files, [port for hca in hcas for port in hca["ports"]])
    npus = read_pci(files)
    facts: RdmaFacts = {
        "devices": hcas,
        "rdma_cm": _CONNECTION_MANAGER if files.exists(_CONNECTION_MANAGER) else None,
        "nearest": nearest_hcas(npus, hcas),
        "errors": gaps.as_facts()["errors"],
        "skipped": [],
    }
    if health:
        # A host compiles what it imports at each run.
        from .health import add_health

        add_health(files, facts, npus)
    return facts


def _character_devices(files: HostFiles) -> dict[str, list[str]]:
    """Returns the device nodes of each HCA. Their numbers have nothing to do with its name."""
    nodes: dict[str, list[str]] = {}
    for folder in ("/sys/class/infiniband_verbs", "/sys/class/infiniband_mad"):
        for name in files.names(folder):
            owner = SysfsFolder(files, f"{folder}/{name}").text("ibdev")
            if owner and files.exists(f"/dev/infiniband/{name}"):
                nodes.setdefault(owner, []).append(f"/dev/infiniband/{name}")
    return nodes


def _state(text: str | None) -> str | None:
    """Returns the state's name without its number, such as ACTIVE for `4: ACTIVE`."""
    return text and text.rpartition(":")[2].strip()


def _read_hca(files: HostFiles, name: str, nodes: list[str], local_addresses: Collection[str], gaps: Gaps) -> Hca:
    folder = SysfsFolder(files, f"{_CLASS}/{name}")
    device = folder.child("device")
    on_pci = bool(PCI_ADDRESS.fullmatch(device.name))
    ports = [
        _read_port(folder.child(f"ports/{number}"), name, local_addresses, gaps) for number in folder.numbered("ports")
    ]
    if not ports:
        gaps.error("hca", f"{name} ports", f"{_CLASS}/{name}/ports lists none")
    # The GID table names the bond or VLAN that carries the traffic; the device knows only its own netdev.
    netdevs = [*(gid["netdev"] for port in ports for gid in port["gids"]), *device.names("net"), folder.text("parent")]
    return {
        "name": name,
        "driver": device.link_name("driver"),
        "firmware_version": folder.text("fw_ver"),
        "board_id": folder.text("board_id"),
        "node_guid": folder.text("node_guid"),
        "node_type": _state(folder.text("node_type")),
        "bus_id": device.name if on_pci else None,
        "sysfs_path": device.path if on_pci else folder.path,
        "numa_node": device.numa_node(),
        "pcie": device.pcie_link() if on_pci else None,
        "virtual_function": device.link_name("physfn") is not None,
        "physical_function": device.link_name("physfn"),
        "virtual_functions": device.number("sriov_numvfs"),
        "uverbs": next((node for node in nodes if "uverbs" in node), None),
        "character_devices": nodes,
        "netdevs": [_read_netdev(files, netdev) for netdev in dict.fromkeys(filter(None, netdevs))],
        "ports": ports,
    }


def _read_port(folder: SysfsFolder, hca: str, local_addresses: Collection[str], gaps: Gaps) -> HcaPort:
    gids = read_gids(folder)
    counters = {name: folder.number(f"{kind}/{name}") for kind, names in _ERROR_COUNTERS.items() for name in names}
    port: HcaPort = {
        "number": int(folder.name),
        "state": _state(folder.text("state")),
        "physical_state": _state(folder.text("phys_state")),
        "rate_gbps": folder.leading_number("rate"),
        "link_layer": folder.text("link_layer"),
        "gids": gids,
        "best_gid": best_gid(gids, local_addresses),
        "counters": {name: count for name, count in counters.items() if count is not None},
    }
    for name in ("state", "link_layer"):
        if port[name] is None:
            gaps.error("hca", f"{hca}:{folder.name} {name}", f"{folder.path}/{name} is unreadable")
    return port


def _read_netdev(files: HostFiles, name: str) -> Netdev:
    folder = SysfsFolder(files, f"/sys/class/net/{name}")
    bond: Bond | None = None
    if folder.text("bonding/mode"):
        members = (folder.text("bonding/slaves") or "").split()
        bond = {
            "mode": (folder.text("bonding/mode") or "").split()[0],
            "width": folder.number("bonding/ad_num_ports"),
            "members": {member: SysfsFolder(files, f"/sys/class/net/{member}").text("operstate") for member in members},
        }
    netdev: Netdev = {"name": name, "mtu": folder.number("mtu"), "state": folder.text("operstate"), "bond": bond}
    master = folder.link_name("master")
    return {**netdev, "master": master} if master else netdev
