"""Compares a valid ranktable with live facts. Devices are matched by physical id, never by position."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._hccn.settings import FAMILIES, IPV4, IPV6
from ...module_utils._host.strict_json import JsonObject
from .._fleet.host import Host
from .._fleet.text import listed
from .fields import address_of
from .table import Rank, Server, Table
from .validation import as_valid, not_taken, problems_of


class Directory:
    """Finds the host that a table's server stands for: by name, else by an address of its NPUs."""

    def __init__(self, hosts: list[Host]) -> None:
        self._by_name = {alias: host for host in hosts for alias in _aliases(host)}
        self._by_name.update((host.name, host) for host in hosts)
        self._by_address = {address: host for host in hosts for address in _addresses(host)}

    def server(self, server: Server) -> Host | None:
        named = map(self._by_name.get, (server["server_id"], server.get("host_ip", "")))
        addressed = (self._by_address.get(address_of(device.get("device_ip")) or "") for device in server["device"])
        return next(filter(None, (*named, *addressed)), None)

    def rank(self, rank: Rank) -> Host | None:
        return next(filter(None, map(self._by_address.get, _eids(rank))), None)


def _aliases(host: Host) -> list[str]:
    names = (host.system.get("hostname"), host.settings.get("ansible_host"), host.settings.get("ranktable_server_id"))
    return [name for name in names if name]


def _addresses(host: Host) -> Iterator[str]:
    for chip in host.chips.values():
        if chip["ub"]:
            yield from chip["ub"]["eids"]
    yield from filter(None, (port.get(family.address) for port in host.ports.values() for family in FAMILIES))


def _eids(rank: Rank) -> list[str]:
    entries = (entry for level in rank["level_list"] for entry in level["rank_addr_list"])
    return [entry["addr"].lower() for entry in entries if entry["addr_type"] == "EID"]


def _no_such_chip(host: Host, physical_id: int) -> list[str]:
    if host.errors("listing", "pci"):
        # The chip may be there; the probe's own error tells that story.
        return []
    return [f"device_id {physical_id} is not a physical id of this host, which has {listed(host.chips)}"]


def server_mismatches(server: Server, host: Host) -> Iterator[str]:
    for device in server["device"]:
        physical_id = int(device["device_id"])
        chip = host.chips.get(physical_id)
        if chip is None:
            yield from _no_such_chip(host, physical_id)
            continue
        address, port = address_of(device.get("device_ip")), chip["port"]
        name = (IPV6 if ":" in (address or "") else IPV4).address
        if address and port and name not in port["unread"] and port.get(name) != address:
            yield f"device {physical_id} has device_ip {address}, but its port has {port.get(name) or 'none'}"
        sdid, pod = device.get("super_device_id"), chip["super_pod"]
        if sdid is not None and pod and pod["member"] and str(pod.get("sdid", sdid)) != str(sdid):
            yield f"device {physical_id} has super_device_id {sdid}, but its chip has SDID {pod['sdid']}"


def rank_mismatches(rank: Rank, host: Host) -> Iterator[str]:
    chip = host.chips.get(rank["device_id"])
    if chip is None:
        yield from _no_such_chip(host, rank["device_id"])
    elif chip["ub"] and chip["ub"]["eids"]:
        foreign = [eid for eid in _eids(rank) if eid not in chip["ub"]["eids"]]
        if foreign:
            yield f"device {rank['device_id']} has EID {listed(foreign, 1)}, which its chip does not have"


def strangers(table: Table, hosts: list[Host]) -> list[str]:
    """Returns the table's servers, or in version 2.0 its ranks, that are on none of these hosts."""
    directory = Directory([host for host in hosts if not host.failure])
    if table["version"] == "2.0":
        return [f"rank {rank['rank_id']}" for rank in filter(_eids, table["rank_list"]) if not directory.rank(rank)]
    return [server["server_id"] for server in table["server_list"] if not directory.server(server)]


def job_mismatches(parsed: JsonObject, hosts: list[Host]) -> list[str]:
    """Returns everything that is wrong with a job's table on these hosts."""
    problems = problems_of(parsed)
    if problems:
        return problems
    table = as_valid(parsed)
    directory = Directory(hosts)
    used: dict[str, Host] = {}
    chips: list[tuple[Host, int]] = []
    ranks, listed_servers = (table["rank_list"], []) if table["version"] == "2.0" else ([], table["server_list"])
    # Only its EIDs say which host a rank is on.
    for rank in filter(_eids, ranks):
        host = directory.rank(rank)
        if host is None:
            problems.append(f"rank {rank['rank_id']}: no probed host has its EIDs")
        else:
            used[host.name] = host
            chips.append((host, rank["device_id"]))
            problems += (f"{host.name}: {problem}" for problem in rank_mismatches(rank, host))
    servers = {}
    for server in listed_servers:
        host = directory.server(server)
        if host is None:
            problems.append(f"server {server['server_id']!r}: no probed host has this name or its addresses")
        else:
            used[host.name] = servers[server["server_id"]] = host
            chips += ((host, int(device["device_id"])) for device in server["device"])
            problems += (f"{host.name}: {problem}" for problem in server_mismatches(server, host))
    problems += (f"{host.name}: NPU {key} is fenced" for host, key in chips if key in host.fences)
    for host in used.values():
        problems += (
            f"{host.name}: not compared in full: {error}"
            for error in host.errors("listing", "pci", "port", "fence")[:1]
        )
        if host.generation and table["version"] not in host.generation.ranktable_versions:
            problems.append(f"{host.name}: {not_taken(host.generation, table['version'])}")
    return [*problems, *(_pod_mismatches(table, servers) if table["version"] == "1.2" else ())]


def super_pod_of(host: Host) -> int | None:
    pods = (chip["super_pod"] for chip in host.chips.values())
    return next((int(pod["id"]) for pod in pods if pod and pod["member"]), None)


def _pod_mismatches(table: Table, servers: dict[str, Host]) -> Iterator[str]:
    """Yields a problem for each pod of the table that joins two real ones. It may renumber or split them."""
    for pod in table["super_pod_list"]:
        physical: dict[int | None, list[str]] = defaultdict(list)
        for host in filter(None, (servers.get(server["server_id"]) for server in pod["server_list"])):
            physical[super_pod_of(host)].append(host.name)
        if len(physical) > 1 or len(physical.get(None, ())) > 1:
            places = (f"{listed(names, 2)} in {'none' if key is None else key}" for key, names in physical.items())
            yield f"super_pod_id {pod['super_pod_id']} joins hosts that share no super pod: {listed(places, 4, '; ')}"
