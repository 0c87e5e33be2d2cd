"""Versions 1.0 and 1.2: servers with their devices, and every scalar a string."""

from __future__ import annotations

from .._fleet.text import listed
from .fields import PORTS, Fields

_SERVERS = range(1, 65537)
_DEVICES = range(1, 65)
_UNSIGNED = range(2**32)


def _server_id(fields: Fields) -> str | None:
    return fields.text("server_id", pattern=r".{1,64}", meaning="1 to 64 characters")


def check(table: Fields, has_super_pods: bool) -> None:
    table.text("status", pattern="completed", meaning='"completed"')
    servers = list(table.objects("server_list", _SERVERS))
    count = table.digits("server_count", _SERVERS, required=False)
    if servers and count not in (None, len(servers)):
        table.refuse("server_count", f"is {count}, but server_list has {len(servers)}")
    names = [_server_id(server) for server in servers]
    table.unique("server_id", names)
    pods = _super_pods(table, names) if has_super_pods else {}
    # One server, or one super pod, talks over HCCS.
    needs_addresses = len({pods.get(name, name) for name in names}) > 1

    ranks: list[int | None] = []
    addresses: list[str | None] = []
    sdids: dict[str | None, list[int | None]] = {}
    for server, name in zip(servers, names):
        if ":" in (server.address("host_ip") or ""):
            server.refuse("host_ip", "is not an IPv4 address")
        devices = list(server.objects("device", _DEVICES))
        server.unique("device_id", [device.digits("device_id", range(64)) for device in devices])
        server.unique("host_port", [device.digits("host_port", PORTS, required=False) for device in devices])
        own = [device.digits("rank_id", _UNSIGNED) for device in devices]
        known = {rank for rank in own if rank is not None}
        if known and len(known) == len(own) and max(known) - min(known) >= len(known):
            server.refuse("device", f"has rank_id {listed(sorted(known))}, which is not one unbroken block")
        ranks += own
        for device in devices:
            addresses.append(device.address("device_ip", needs_addresses))
            device.digits("device_port", PORTS, required=False)
            if has_super_pods:
                sdids.setdefault(pods.get(name), []).append(device.digits("super_device_id", _UNSIGNED))
                device.address("backup_device_ip")
                device.digits("backup_device_port", PORTS, required=False)

    table.numbered_from_zero(ranks)
    table.unique("device_ip", addresses)
    if len({":" in address for address in addresses if address}) > 1:
        table.refuse("device_ip", "mixes IPv4 and IPv6")
    for pod, values in sdids.items():
        if pod is not None:
            table.unique(f"super_device_id in super pod {pod}", values)


def _super_pods(table: Fields, names: list[str | None]) -> dict[str | None, str | None]:
    """Checks the super pods, and returns the pod of each server."""
    pods: dict[str | None, str | None] = {}
    pod_ids, members, known = [], [], set(names)
    for pod in table.objects("super_pod_list", _SERVERS):
        pod_ids.append(pod.text("super_pod_id", pattern=r".{1,128}", meaning="1 to 128 characters"))
        for server in pod.objects("server_list", _SERVERS):
            members.append(_server_id(server))
            pods[members[-1]] = pod_ids[-1]
            if members[-1] is not None and members[-1] not in known:
                server.refuse("server_id", f"{members[-1]!r} is not in server_list")
    table.unique("super_pod_id", pod_ids)
    table.unique("server_id in super_pod_list", members)
    outside = [name for name in names if name is not None and name not in pods]
    if outside and pod_ids:
        table.refuse("super_pod_list", f"does not cover {listed(outside, 4)}")
    order = [pods[name] for name in names if name in pods]
    runs = [pod for index, pod in enumerate(order) if index == 0 or order[index - 1] != pod]
    if len(runs) != len(set(runs)):
        table.refuse("server_list", "does not list each super pod's servers together")
    return pods
