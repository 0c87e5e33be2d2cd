"""Builds a job's ranktable from facts. A missing input is refused, never filled in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ...module_utils._hccn.settings import FAMILIES
from ...module_utils._host.errors import Facts, Refusal
from ...module_utils._npu.generations import Generation
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .._inventory.values import from_text
from .host_file import judge_host_file
from .live import super_pod_of
from .validation import problems_of

Member = tuple[Host, list[Facts]]


def _refuse(causes: Iterable[str]) -> None:
    found = list(causes)
    if found:
        raise Refusal(listed(found, 10, "; "))


def generate(hosts: list[Host], devices: object = None, version: str = "auto") -> Facts:
    """`devices` is None, one list of physical ids, or such a list by host."""
    generation = _one_generation(hosts)
    members = _members(hosts, from_text("devices", devices))
    if version == "auto":
        in_pods = all(super_pod_of(host) is not None for host in hosts)
        version = generation.ranktable_versions[-1 if in_pods else 0]
    if version not in generation.ranktable_versions:
        _refuse([f"{generation.name} takes version {' or '.join(generation.ranktable_versions)}, not {version}"])
    table = _merged_rootinfo(members) if version == "2.0" else _server_table(members, version)
    _refuse(f"the hosts' values do not make a valid table: {problem}" for problem in problems_of(table, generation))
    return table


def _one_generation(hosts: list[Host]) -> Generation:
    _refuse([] if hosts else ["the job has no hosts"])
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
        known = {str(physical_id): chip for physical_id, chip in sorted(host.chips.items())}
        chosen = list(known) if asked is None else comma_list(asked)
        if asked is None:
            causes += (f"{host.name}: not every NPU is known: {error}" for error in host.errors("listing", "pci")[:1])
        causes += [] if chosen else [f"{host.name}: no device is chosen"]
        causes += (f"{host.name}: no physical id {key}; it has {listed(known)}" for key in chosen if key not in known)
        members.append((host, [known[key] for key in chosen if key in known]))
    _refuse(causes)
    return members


def _server_id(host: Host) -> str:
    return str(host.settings["ranktable_server_id"] or host.name)


def _server_table(members: list[Member], version: str) -> Facts:
    pods: dict[object, list[Member]] = defaultdict(list)
    for host, chips in members:
        if version == "1.2" and not all(chip["super_pod"] and chip["super_pod"]["member"] for chip in chips):
            _refuse([f"{host.name}: its NPUs report no super pod, which version 1.2 needs"])
        pods[super_pod_of(host) if version == "1.2" else host.name].append((host, chips))
    address = _address_field(members, required=len(pods) > 1)

    servers: list[Facts] = []
    rank = 0
    for host, chips in (member for pod in pods.values() for member in pod):
        servers.append({"server_id": _server_id(host), "device": []})
        for chip in chips:
            device = {"device_id": str(chip["physical_id"])}
            if version == "1.2":
                device["super_device_id"] = str(chip["super_pod"]["sdid"])
            if address:
                device["device_ip"] = chip["port"][address]
            servers[-1]["device"].append({**device, "rank_id": str(rank)})
            rank += 1
    table = {"version": version, "status": "completed", "server_count": str(len(servers)), "server_list": servers}
    if version == "1.2":
        table["super_pod_list"] = [
            {"super_pod_id": str(pod_id), "server_list": [{"server_id": _server_id(host)} for host, __ in pod]}
            for pod_id, pod in pods.items()
        ]
    return table


def _address_field(members: list[Member], required: bool) -> str | None:
    """The address that every chosen NPU has. A job that stays on HCCS needs none."""
    lacking = {
        family.address: [
            f"{host.name} NPU {chip['physical_id']}"
            for host, chips in members
            for chip in chips
            if not (chip["port"] or {}).get(family.address)
        ]
        for family in FAMILIES
    }
    name = min(lacking, key=lambda key: len(lacking[key]))
    if not lacking[name]:
        return name
    _refuse(f"{host.name}: {error}" for host, __ in members for error in host.errors("port")[:1])
    if required:
        _refuse(
            [f"a job on several servers needs device addresses, but there is no {name} on {listed(lacking[name], 8)}"]
        )
    return None


def _merged_rootinfo(members: list[Member]) -> Facts:
    ranks: list[Facts] = []
    causes = []
    for host, chips in members:
        verdict, path = judge_host_file(host), host.npu["ranktable"]["path"]
        if verdict.is_bad or verdict.table is None:
            cause = listed([*verdict.invalid, *verdict.stale] or ["it is absent or unreadable"], 2, "; ")
            causes.append(f"{host.name}: version 2.0 is merged from each host's {path}, but {cause}")
            continue
        entries = {entry["device_id"]: entry for entry in verdict.table["rank_list"]}
        for chip in chips:
            if chip["physical_id"] in entries:
                ranks.append({"rank_id": 0, **entries[chip["physical_id"]]} | {"rank_id": len(ranks)})
            else:
                causes.append(f"{host.name}: {path} has no entry for device {chip['physical_id']}")
    _refuse(causes)
    return {"version": "2.0", "status": "completed", "rank_count": len(ranks), "rank_list": ranks}
