"""A port's GID table, and the entry that a job should use."""

from __future__ import annotations

import ipaddress
from typing import Collection

from .._facts.rdma import Gid, HcaPort
from .._host.files import HostFiles
from .._host.network import read_subnets
from .._host.sysfs import SysfsFolder

ROCE_V2 = "RoCE v2"


def read_gids(port: SysfsFolder) -> list[Gid]:
    gids: list[Gid] = []
    for index in port.numbered("gids"):
        text = port.text(f"gids/{index}")
        try:
            gid = ipaddress.IPv6Address(text or "::")
        except ValueError:
            continue
        # An empty slot is all zeros, or on InfiniBand the bare subnet prefix.
        if gid.is_unspecified or gid == ipaddress.IPv6Address("fe80::"):
            continue
        gids.append(
            {
                "index": index,
                "gid": text,
                "address": str(gid.ipv4_mapped or gid),
                "type": port.text(f"gid_attrs/types/{index}"),
                "netdev": port.text(f"gid_attrs/ndevs/{index}"),
            }
        )
    return gids


def best_gid(gids: list[Gid], local_addresses: Collection[str]) -> Gid | None:
    """Picks a routable RoCE v2 entry: the host's own IPv4 address, any IPv4, then IPv6. The lowest index wins."""
    routable = [
        gid for gid in gids if gid["type"] == ROCE_V2 and not ipaddress.ip_address(gid["address"]).is_link_local
    ]
    return min(
        routable,
        key=lambda gid: (gid["address"] not in local_addresses, ":" in gid["address"], gid["index"]),
        default=None,
    )


def add_subnets(files: HostFiles, ports: list[HcaPort]) -> None:
    subnets = read_subnets(files) if any(port["best_gid"] for port in ports) else {}
    for port in ports:
        port["subnets"] = []
        gid = port["best_gid"]
        if gid:
            address, connected = ipaddress.ip_address(gid["address"]), subnets.get(gid["netdev"] or "", ())
            port["subnets"] = [subnet for subnet in connected if address in ipaddress.ip_network(subnet)]
