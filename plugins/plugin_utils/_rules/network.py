"""Rules about the host's own network settings."""

from __future__ import annotations

import re
from collections import defaultdict

from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .._transport.state import effective_variable
from .engine import WARN, Hit, LeftOut, Outcome, RuleSet, hcas, npus

RULES = RuleSet(about=npus)

_HCCL_PORTS = 32


@RULES.for_host(
    "hccl-ports",
    "Stop the listener, or move transport_hccl_base_port.",
    codes=("EJ0003", "EI0019"),
    reads=("system.listening_ports", "system.transport"),
    needs_idle=True,
)
def _ports(host: Host) -> Outcome:
    """Something listens on HCCL's 32 host ports although no NPU is busy. Warns if the kernel may hand them out."""
    if not host.has_npus:
        return
    base = effective_variable(host, "HCCL_IF_BASE_PORT") or ""
    first = int(base) if base.isdecimal() else 60000
    ports = range(first, first + _HCCL_PORTS)
    taken = [port for port in host.system["listening_ports"] if port in ports]
    if taken and any(chip["pids"] != [] for chip in host.chips.values()):
        yield LeftOut("the listener on HCCL's ports may be the running job's own")
    elif taken:
        yield Hit("HCCL's host ports are in use", f"something listens on {listed(taken)}")
    low, high = host.system["ephemeral_ports"] or (0, 0)
    reserved = [
        (int(start), int(end or start)) for start, end in re.findall(r"(\d+)(?:-(\d+))?", host.system["reserved_ports"])
    ]
    if any(low <= port <= high and not any(start <= port <= end for start, end in reserved) for port in ports):
        fix = f"Add {ports[0]}-{ports[-1]} to net.ipv4.ip_local_reserved_ports."
        yield Hit("Any connection may take one of HCCL's host ports", f"the ephemeral range is {low}-{high}", WARN, fix)


@RULES.for_host(
    "hccl-interface",
    "Set transport_hccl_interface, and run converge.",
    codes=("EI0015",),
    reads=("system.interfaces", "system.transport"),
    fixed_by=("transport",),
)
def _interface(host: Host) -> Outcome:
    """`HCCL_SOCKET_IFNAME` matches no interface. Unset, warns if HCCL's alphabetical choice lacks the default route."""
    value = effective_variable(host, "HCCL_SOCKET_IFNAME")
    if not host.has_npus or effective_variable(host, "HCCL_IF_IP") or (value or "").startswith("^"):
        return
    if value:
        names = comma_list(value.lstrip("="))
        if not any(
            found in names if value[0] == "=" else found.startswith(tuple(names)) for found in host.system["interfaces"]
        ):
            yield Hit("HCCL's interface does not exist", f"HCCL_SOCKET_IFNAME is {value}")
        return
    first = min((name for name in host.system["subnets"] if not name.startswith(("docker", "lo"))), default=None)
    default = host.system["default_interface"]
    if first and default and first != default:
        yield Hit("HCCL would choose an interface that may not reach its peers", f"{first}, not {default}", WARN)


@RULES.for_host(
    "rdma-arp",
    "Set arp_ignore=2 and rp_filter=2 on each, or give each rail its own subnet.",
    about=hcas,
    reads=("rdma.devices", "system.arp.*.arp_ignore"),
)
def _arp(host: Host) -> Outcome:
    """Several RoCE netdevs share a subnet, and one answers ARP for the others or drops their replies."""
    arp, rails = host.system["arp"], defaultdict(list)
    for name in sorted(set(arp) - {"all"}):
        for subnet in host.system["subnets"].get(name, ()):
            rails[subnet].append(name)
    for subnet, names in rails.items():
        for name in (name for name in names if len(names) > 1 and arp[name]["arp_ignore"] is not None):
            value = {key: max(arp[name][key] or 0, arp["all"][key] or 0) for key in arp[name]}
            if not (value["arp_ignore"] or value["arp_filter"]) or value["rp_filter"] == 1:
                settings = ", ".join(f"{key}={number}" for key, number in value.items())
                yield Hit("Rails in one subnet lack the ARP settings for it", f"{name} in {subnet}: {settings}")


@RULES.for_host(
    "rdma-gid-foreign",
    "Remove the stray address, or pin the job's GID index.",
    about=hcas,
    reads=("rdma.devices", "system.addresses"),
)
def _foreign_gid(host: Host) -> Outcome:
    """The first IPv4 RoCE v2 GID is not an address of the host. It warns if a later one is."""
    own = host.system["addresses"]
    for name, hca in host.hcas.items() if own else ():
        for port in hca["ports"]:
            gids = [gid for gid in port["gids"] if gid["type"] == "RoCE v2" and ":" not in gid["address"]]
            if gids and gids[0]["address"] not in own and not hca["virtual_function"]:
                evidence = f"{name}:{port['number']} GID {gids[0]['index']} is {gids[0]['address']}"
                usable = [gid["index"] for gid in gids if gid["address"] in own]
                if usable:
                    yield Hit(
                        "Jobs may choose a GID that is not the host's own",
                        f"{evidence}; GID {usable[0]} is its own",
                        WARN,
                        devices=(name,),
                    )
                else:
                    yield Hit("No IPv4 GID of a port is the host's own", evidence, devices=(name,))
