"""The host's own network state, from /proc."""

from __future__ import annotations

import ipaddress
import re
import sys
from typing import Iterable

from .._facts.host import NetworkFacts
from .files import HostFiles
from .sysfs import SysfsFolder

_ARP_SETTINGS = ("arp_ignore", "arp_announce", "arp_filter", "rp_filter")
_LISTENING = "0A"


def read_network(files: HostFiles, netdevs: Iterable[str]) -> NetworkFacts:
    sysctl = SysfsFolder(files, "/proc/sys/net/ipv4")
    sockets = (row for name in ("tcp", "tcp6") for row in _rows(files, name) if row[3] == _LISTENING)
    return {
        "default_interface": default_interface(files),
        "subnets": read_subnets(files),
        "addresses": sorted(local_ipv4_addresses(files)),
        "listening_ports": sorted({int(row[1].rpartition(":")[2], 16) for row in sockets}),
        "ephemeral_ports": [int(port) for port in (sysctl.text("ip_local_port_range") or "").split()] or None,
        "reserved_ports": sysctl.text("ip_local_reserved_ports") or "",
        "arp": {
            name: {key: sysctl.number(f"conf/{name}/{key}") for key in _ARP_SETTINGS} for name in ("all", *netdevs)
        },
    }


def default_interface(files: HostFiles) -> str | None:
    defaults = [(int(row[6]), row[0]) for row in _rows(files, "route") if row[1] == row[7] == "00000000"]
    return min(defaults)[1] if defaults else None


def _rows(files: HostFiles, name: str) -> list[list[str]]:
    lines = (SysfsFolder(files, "/proc/net").text(name) or "").splitlines()[1:]
    return [row for row in map(str.split, lines) if len(row) > 7]


def read_subnets(files: HostFiles) -> dict[str, list[str]]:
    subnets: dict[str, list[str]] = {}
    for row in _rows(files, "route"):
        if row[2] == "00000000" and row[7] not in ("00000000", "FFFFFFFF"):
            subnets.setdefault(row[0], []).append(str(ipaddress.ip_network(f"{_ipv4(row[1])}/{_ipv4(row[7])}", False)))
    return subnets


def gateway_interfaces(files: HostFiles) -> set[str]:
    """Returns the interfaces that have the default route, or a route through a gateway."""
    return {row[0] for row in _rows(files, "route") if row[2] != "00000000" or row[7] == "00000000"}


def local_ipv4_addresses(files: HostFiles) -> set[str]:
    return set(re.findall(r"([\d.]+)\s+/32 host LOCAL", SysfsFolder(files, "/proc/net").text("fib_trie") or ""))


def _ipv4(word: str) -> ipaddress.IPv4Address:
    """Decodes an address that the kernel has printed as a number in its own byte order."""
    return ipaddress.IPv4Address(int(word, 16).to_bytes(4, sys.byteorder))
