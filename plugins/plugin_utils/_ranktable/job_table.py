"""Builds a job's ranktable from facts. A missing input is refused, never filled in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from ...module_utils._hccn.settings import FAMILIES
from ...module_utils._host.errors import Refusal
from ...module_utils._npu.generations import Generation
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .._inventory.values import from_text
from .host_file import judge_host_file
from .live import super_pod_of
from .table import Rank, Server, Table, TableDevice
from .validation import problems_of

# A host, and the physical ids that the job uses there.
Member = tuple[Host, list[int]]


def _refuse(causes: Iterable[str]) -> None:
    found = list(causes)
    if found:
        raise Refusal(listed(found, 10, "; "))


def generate(hosts: list[Host], devices: object = None, version: str = "auto") -> Table:
    """Returns the job's table. `devices` is None, one list of physical ids, or such a list by host."""
    generation = _one_generation(hosts)
    members = _members(hosts, from_text("devices", devices))
    if version == "auto":
        in_pods = all(super_pod_of(host) is not None for host in hosts)
        version = generation.ranktable_versions[-1 if in_pods else 0]
    if version not in generation.ranktable_versions:
        raise Refusal(f"{generation.name} takes version {' or '.join(generation.ranktable_versions)}, not {version}")
    table = _merged_rootinfo(members) if version == "2.0" else _server_table(members, version)
    _refuse(f"the hosts' values do not make a valid table: {problem}" for problem in problems_of(table, generation))
    return table


def _one_generation(hosts: list[Host]) -> Generation:
    if not hosts:
        raise Refusal("the job has no hosts")
    _refuse(f"{host.name} has no facts: {host.failure}" for host in hosts if host.failure)
    names = defaultdict(list)
    for host in hosts:
        names[host.npu["generation"]].append(host.name)
    generation = hosts[0].generation
    if len(names) > 1 or generation is None:
        found = (f"{name} on {listed(members, 4)}" for name, members in names.items())
        raise Refusal(f"a job needs NPUs of one known generation, but has {listed(found, 8, '; ')}")
    return generation


def _members(hosts: list[Host], devices: object) -> list[Member]:
    if isinstance(devices, dict):
        strangers = set(devices) - {host.name for host in hosts}
        _refuse(f"devices names {name}, which is not a host of the job" for name in sorted(strangers))
    members = []
    causes: list[str] = []
    for host in hosts:
        asked = devices.get(host.name) if isinstance(devices, dict) else devices
        known = {str(physical_id): physical_id for physical_id in sorted(host.chips)}
        chosen = [key for key in known if known[key] not in host.fences] if asked is None else comma_list(asked)
        causes += (f"{host.name}: {error}" for error in host.errors("fence"))
        causes += (f"{host.name}: NPU {key} is fenced" for key in chosen if known.get(key) in host.fences)
        if asked is None:
            causes += (f"{host.name}: not every NPU is known: {error}" for error in host.errors("listing", "pci")[:1])
        if not chosen:
            causes.append(f"{host.name}: no device is chosen")
        causes += (f"{host.name}: no physical id {key}; it has {listed(known)}" for key in chosen if key not in known)
        members.append((host, [known[key] for key in chosen if key in known]))
    _refuse(causes)
    return members


def _server_id(host: Host) -> str:
    return str(host.settings["ranktable_server_id"] or host.name)


def _sdids(host: Host, ids: list[int]) -> dict[int, str]:
    pods = {key: host.chips[key]["super_pod"] for key in ids}
    found = {key: str(pod["sdid"]) for key, pod in pods.items() if pod and pod["member"]}
    if len(found) < len(pods):
        raise Refusal(f"{host.name}: its NPUs report no super pod, which version 1.2 needs")
    return found


def _server_table(members: list[Member], version: str) -> Table:
    pods: dict[object, list[Member]] = defaultdict(list)
    sdids = {host.name: _sdids(host, ids) for host, ids in members if version == "1.2"}
    for host, ids in members:
        pods[super_pod_of(host) if version == "1.2" else host.name].append((host, ids))
    addresses = _addresses(members, required=len(pods) > 1)

    servers: list[Server] = []
    rank = 0
    for host, ids in chain.from_iterable(pods.values()):
        servers.append({"server_id": _server_id(host), "device": []})
        for key in ids:
            device: TableDevice = {"device_id": str(key)}
            if version == "1.2":
                device["super_device_id"] = sdids[host.name][key]
            if addresses:
                device["device_ip"] = addresses[host.name, key]
            servers[-1]["device"].append({**device, "rank_id": str(rank)})
            rank += 1
    table: Table = {
        "version": version,
        "status": "completed",
        "server_count": str(len(servers)),
        "server_list": servers,
    }
    if version == "1.2":
        table["super_pod_list"] = [
            {"super_pod_id": str(pod_id), "server_list": [{"server_id": _server_id(host)} for host, __ in pod]}
            for pod_id, pod in pods.items()
        ]
    return table


def _addresses(members: list[Member], required: bool) -> dict[tuple[str, int], str]:
    """Returns each NPU's address, in the family that all of them have. A job that stays on HCCS needs none."""
    ports = {(host.name, key): host.ports.get(key) for host, ids in members for key in ids}
    families = {
        family.address: {npu: found for npu, port in ports.items() if (found := port and port.get(family.address))}
        for family in FAMILIES
    }
    name = max(families, key=lambda key: len(families[key]))
    lacking = [f"{host} NPU {key}" for host, key in ports if (host, key) not in families[name]]
    if not lacking:
        return families[name]
    _refuse(f"{host.name}: {error}" for host, __ in members for error in host.errors("port")[:1])
    if required:
        raise Refusal(
            f"a job on several servers needs device addresses, but there is no {name} on {listed(lacking, 8)}"
        )
    return {}


def _merged_rootinfo(members: list[Member]) -> Table:
    ranks: list[Rank] = []
    causes = []
    for host, ids in members:
        verdict, path = judge_host_file(host), host.npu["ranktable"]["path"]
        if verdict.is_bad or verdict.table is None:
            cause = listed([*verdict.invalid, *verdict.stale] or ["it is absent or unreadable"], 2, "; ")
            causes.append(f"{host.name}: version 2.0 is merged from each host's {path}, but {cause}")
            continue
        entries = {entry["device_id"]: entry for entry in verdict.table["rank_list"]}
        for key in ids:
            if key in entries:
                ranks.append({"rank_id": 0, **entries[key]})
                ranks[-1]["rank_id"] = len(ranks) - 1
            else:
                causes.append(f"{host.name}: {path} has no entry for device {key}")
    _refuse(causes)
    return {"version": "2.0", "status": "completed", "rank_count": len(ranks), "rank_list": ranks}
