"""One allow-list in the words of Mooncake, UCX and NCCL."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...module_utils._host.errors import Facts
from ...module_utils._transport import paths
from .._fleet.host import Host
from .allow_list import EVERYTHING, INHERITED, AllowList
from .state import assignments, written_environment

VARIABLES = ("MC_TE_FILTERS", "MC_TENT_CONF", "MC_CUSTOM_TOPO_JSON", "UCX_NET_DEVICES", "NCCL_IB_HCA")
# UCX cuts a longer line of its file, often without a word.
_MAX_UCX_LINE = 198
_MAX_ENTRIES = {"UCX_NET_DEVICES": 64, "NCCL_IB_HCA": 32}
_FIRST_UCX_WITH_RANGES = (1, 22)


@dataclass
class Filters:
    variables: dict[str, str] = field(default_factory=dict)
    ucx_section: dict[str, str] = field(default_factory=dict)
    # Our keys of the TENT file. None leaves that file and the matrix as they are.
    tent_keys: Facts | None = None
    matrix: Facts | None = None
    notes: list[str] = field(default_factory=list)


def left_alone(host: Host) -> Filters:
    def only_filters(values: dict[str, str]) -> dict[str, str]:
        return {name: value.strip() for name, value in values.items() if name in VARIABLES}

    section = assignments(host.system["transport"]["ucx"]["section"])
    return Filters(only_filters(written_environment(host)), only_filters(section))


def filters_for(host: Host, allowed: AllowList) -> Filters:
    site_tent = host.system["transport"]["site_tent"]
    tent_keys: Facts = {"topology/rdma_whitelist": allowed.names or None, "topology/priority_matrix": None}
    found = Filters(tent_keys=tent_keys)
    # To Mooncake and NCCL an empty list means everything, and to UCX nothing.
    if not allowed.ports:
        return found
    found.variables["MC_TE_FILTERS"] = ",".join(allowed.names)
    if site_tent and not site_tent["path"]:
        found.notes.append(f"{site_tent['place']} is inline JSON, so it stays; MC_TE_FILTERS overrides its list")
    else:
        found.variables["MC_TENT_CONF"] = paths.TENT_FILE

    if allowed.origin == EVERYTHING:
        tent_keys["topology/priority_matrix"] = site_tent and site_tent["matrix"]
    elif host.settings["transport_matrix"]:
        # A matrix bypasses every filter, so it must name nothing outside the list.
        found.matrix = tent_keys["topology/priority_matrix"] = _matrix(host, allowed.names)
        found.variables["MC_CUSTOM_TOPO_JSON"] = paths.MATRIX_FILE

    for name, limit in _MAX_ENTRIES.items():
        if len(allowed.entries) <= limit:
            found.variables[name] = ("=" if name == "NCCL_IB_HCA" else "") + ",".join(allowed.entries)
        elif allowed.origin != EVERYTHING:
            raise ValueError(f"the allow-list has {len(allowed.entries)} ports, and {name} takes at most {limit}")
    _add_ucx_line(host, allowed, found)
    return found


def _matrix(host: Host, names: list[str]) -> Facts:
    """For each NUMA node, its own HCAs first and then the others."""
    matrix = {}
    for node in host.system["numa_nodes"] or [0]:
        near = [name for name in names if host.hcas[name]["numa_node"] == node] or names
        matrix[f"cpu:{node}"] = [near, [name for name in names if name not in near]]
    return matrix


def _add_ucx_line(host: Host, allowed: AllowList, found: Filters) -> None:
    ucx = host.system["transport"]["ucx"]
    # In the file, a list would also take TCP netdevs from every UCX program of the host.
    if allowed.origin == EVERYTHING or (allowed.origin == INHERITED and ucx["site_devices"] is not None):
        return
    spellings = [",".join(allowed.entries)]
    if tuple(map(int, (ucx["version"] or "0").split("."))) >= _FIRST_UCX_WITH_RANGES:
        spellings.append(with_ranges(allowed.entries))
    value = next((text for text in spellings if len(f"UCX_NET_DEVICES={text}") <= _MAX_UCX_LINE), None)
    if value:
        found.ucx_section["UCX_NET_DEVICES"] = value
    else:
        found.notes.append(
            f"UCX_NET_DEVICES is too long for {ucx['conf_path']}, whose lines UCX cuts at 199 characters."
            f" Only {paths.ENV_FILE} and the CDI spec carry it"
        )


def with_ranges(entries: list[str]) -> str:
    """`mlx5_0:1,mlx5_1:1,mlx5_2:1` as `mlx5_[0-2]:1`."""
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
