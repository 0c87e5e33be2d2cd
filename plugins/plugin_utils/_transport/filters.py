"""One allow-list in the words of Mooncake, UCX and NCCL."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Dict, List

from ...module_utils._facts.transport import TransportFacts
from ...module_utils._host.errors import Refusal
from ...module_utils._transport import paths
from .._fleet.host import Host
from .allow_list import EVERYTHING, INHERITED, INVENTORY, SAFE_NAME, AllowList, ucx_entries
from .state import assignments, written_environment

VARIABLES = ("MC_TE_FILTERS", "MC_TENT_CONF", "MC_CUSTOM_TOPO_JSON", "UCX_NET_DEVICES", "NCCL_IB_HCA")
# UCX cuts a longer line of its file, often without a word.
MAX_UCX_LINE = 198
_FIRST_UCX_WITH_RANGES = (1, 22)

# `topology/rdma_whitelist` and `topology/priority_matrix`.
TentKeys = Dict[str, Any]
# For each location, the preferred HCAs and the others.
Matrix = Dict[str, List[List[str]]]


@dataclass
class Filters:
    variables: dict[str, str] = field(default_factory=dict)
    ucx_section: dict[str, str] = field(default_factory=dict)
    # Our keys of the TENT file. None leaves that file and the matrix as they are.
    tent_keys: TentKeys | None = None
    matrix: Matrix | None = None
    notes: list[str] = field(default_factory=list)


def left_alone(host: Host) -> Filters:
    def only_filters(values: Mapping[str, str]) -> dict[str, str]:
        return {name: value.strip() for name, value in values.items() if name in VARIABLES}

    variables = only_filters(written_environment(host))
    for name, value in variables.items():
        if not re.fullmatch(r"[\w.,:/=^\[\]-]*", value, re.ASCII):
            raise Refusal(
                f"{paths.ENV_FILE}: {name} holds quotes, spaces or other characters that a shell and a container"
                " would read differently. Remove them, or declare transport_devices"
            )
    return Filters(variables, only_filters(assignments(host.system["transport"]["ucx"]["section"])))


def filters_for(host: Host, allowed: AllowList) -> Filters:
    transport = host.system["transport"]
    site_tent = transport["site_tent"]
    tent_keys: TentKeys = {"topology/rdma_whitelist": allowed.names or None, "topology/priority_matrix": None}
    found = Filters(tent_keys=tent_keys)
    # To Mooncake and NCCL an empty list means everything, and to UCX nothing.
    if not allowed.ports:
        return found
    found.variables["MC_TE_FILTERS"] = ",".join(allowed.names)
    if site_tent and not site_tent["path"]:
        found.notes.append(
            f"{site_tent['place']} is inline JSON, so it stays; MC_TE_FILTERS overrides its list, but no matrix"
        )
    else:
        found.variables["MC_TENT_CONF"] = paths.TENT_FILE

    if allowed.origin == EVERYTHING:
        tent_keys["topology/priority_matrix"] = _users_matrix(transport)
    elif host.settings["transport_matrix"]:
        # A matrix bypasses every filter, so it must name nothing outside the list.
        found.matrix = tent_keys["topology/priority_matrix"] = _matrix(host, allowed.names)
        found.variables["MC_CUSTOM_TOPO_JSON"] = paths.MATRIX_FILE

    for name, prefix, entries, limit in (
        ("UCX_NET_DEVICES", "", _ucx_devices(host, allowed), 64),
        ("NCCL_IB_HCA", "=", allowed.entries, 32),
    ):
        if len(entries) <= limit:
            found.variables[name] = prefix + ",".join(entries)
        elif allowed.origin != EVERYTHING:
            raise Refusal(f"the allow-list has {len(entries)} ports, and {name} takes at most {limit}")
    _add_ucx_line(host, allowed, found)
    return found


def _users_matrix(transport: TransportFacts) -> object:
    """Returns a matrix that the user has set in a TENT file. Ours always has its own file beside it."""
    own = transport["tent"] if transport["files"][paths.MATRIX_FILE] is None else None
    return next((tent["matrix"] for tent in (transport["site_tent"], own) if tent and tent["matrix"]), None)


def _site_ucx_devices(host: Host) -> list[str]:
    transport = host.system["transport"]
    variable = transport["environment"].get("UCX_NET_DEVICES")
    return ucx_entries(variable["value"] if variable else transport["ucx"]["site_devices"] or "")


def _ucx_devices(host: Host, allowed: AllowList) -> list[str]:
    """Returns UCX's list with the site's TCP interfaces. If it has only those, HCAs need the inventory's word."""
    site = _site_ucx_devices(host)
    netdevs = [name for name in site if name in host.system["interfaces"] and SAFE_NAME.fullmatch(name)]
    if site and site[0].startswith("^"):
        return allowed.entries
    return netdevs if site and site == netdevs and allowed.origin != INVENTORY else [*allowed.entries, *netdevs]


def _matrix(host: Host, names: list[str]) -> Matrix:
    """Returns the matrix that gives each NUMA node its own HCAs first, and then the others."""
    matrix = {}
    for node in host.system["numa_nodes"] or [0]:
        near = [name for name in names if host.hcas[name]["numa_node"] == node] or names
        matrix[f"cpu:{node}"] = [near, [name for name in names if name not in near]]
    return matrix


def has_ucx(host: Host) -> bool:
    """Returns whether ucx_info, the inventory or UCX's file shows a UCX. Jobs may rely on our earlier section."""
    ucx = host.system["transport"]["ucx"]
    return bool(ucx["version"] or host.settings["transport_ucx_prefix"] or ucx["site_devices"] or ucx["section"])


def _add_ucx_line(host: Host, allowed: AllowList, found: Filters) -> None:
    ucx = host.system["transport"]["ucx"]
    # In the file, a list would also take TCP netdevs from every UCX program of the host.
    if not has_ucx(host) or allowed.origin == EVERYTHING or (allowed.origin == INHERITED and _site_ucx_devices(host)):
        return
    entries = _ucx_devices(host, allowed)
    spellings = [",".join(entries)]
    if tuple(map(int, (ucx["version"] or "0").split("."))) >= _FIRST_UCX_WITH_RANGES:
        spellings.append(with_ranges(entries))
    value = next((text for text in spellings if len(f"UCX_NET_DEVICES={text}") <= MAX_UCX_LINE), None)
    if value:
        found.ucx_section["UCX_NET_DEVICES"] = value
    else:
        found.notes.append(
            f"UCX_NET_DEVICES is too long for {ucx['conf_path']}, whose lines UCX cuts at 199 characters."
            f" Only {paths.ENV_FILE} and the CDI spec carry it"
        )


def with_ranges(entries: list[str]) -> str:
    """Joins the entries with ranges, so that `mlx5_0:1,mlx5_1:1,mlx5_2:1` becomes `mlx5_[0-2]:1`."""
    runs: list[tuple[str, list[int], str]] = []
    for entry in entries:
        match = re.fullmatch(r"(.*\D)(0|[1-9][0-9]{0,2})(:[0-9]+)", entry)
        if not match:
            runs.append((entry, [], ""))
        elif runs and runs[-1][::2] == (match[1], match[3]) and runs[-1][1][-1:] == [int(match[2]) - 1]:
            runs[-1][1].append(int(match[2]))
        else:
            runs.append((match[1], [int(match[2])], match[3]))
    return ",".join(
        f"{stem}[{numbers[0]}-{numbers[-1]}]{port}" if len(numbers) > 1 else f"{stem}{''.join(map(str, numbers))}{port}"
        for stem, numbers, port in runs
    )
