"""RoCE path diversity. Every value follows from the host's name and its epoch."""

from __future__ import annotations

import hashlib
import itertools
import math

from ...module_utils._hccn import conf
from ...module_utils._transport.ucx import PATH_KEYS
from .._fleet.host import Host
from .allow_list import AllowList
from .state import written_environment

FIRST_PORT = 49152
MAX_PORTS = 32
_HALF_BITS = 7
_POOL = 1 << 2 * _HALF_BITS
# From 1024 on, the UCX with random paths loses its randomness or refuses to start.
_MAX_FACTOR = 1023


def _hash(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256("\0".join(map(str, parts)).encode()).digest()[:8], "big")


def _shuffled(name: str, position: int) -> int:
    """Maps a position through the host's own permutation of the pool. A Feistel network needs no table for that."""
    left, right = divmod(position, 1 << _HALF_BITS)
    for step in range(4):
        left, right = right, left ^ _hash(name, step, right) % (1 << _HALF_BITS)
    return left << _HALF_BITS | right


def source_ports(name: str, epoch: int, count: int) -> list[int]:
    """Returns the epoch's window of the host's permutation, so that no port comes back within 512 epochs."""
    return [FIRST_PORT + _shuffled(name, (epoch * MAX_PORTS + offset) % _POOL) for offset in range(count)]


def path_factor(name: str, epoch: int, paths: int) -> int:
    """Returns the epoch's factor. The epochs step through every factor that keeps the last path within the pool."""
    limit = min(_MAX_FACTOR, (_POOL - 1) // max(paths - 1, 1))
    step = next(step for step in itertools.count(1 + _hash(name, "step") % limit) if math.gcd(step, limit) == 1)
    return 1 + (_hash(name, "factor") + epoch * step) % limit


def ucx_variables(host: Host, allowed: AllowList, epoch: int) -> dict[str, str]:
    hcas = [host.hcas[name] for name in allowed.names if name in host.hcas]
    if not any(port["link_layer"] == "Ethernet" for hca in hcas for port in hca["ports"]):
        return {}
    transport = host.system["transport"]
    # Ours would override the site's own choice. One that jobs already have from us stays.
    is_the_sites = transport["ucx"].get("site_paths") or any(name in transport["environment"] for name in PATH_KEYS)
    if is_the_sites and "UCX_IB_ROCE_PATH_FACTOR" not in written_environment(host):
        return {}
    if transport["ucx"]["random_path"]:
        # The factor is taken off the random range, so the smallest one leaves the most ports.
        return {"UCX_IB_ROCE_RANDOM_PATH": "y", "UCX_IB_ROCE_PATH_FACTOR": "1"}
    widths = (len(netdev["bond"]["members"]) for hca in hcas for netdev in hca["netdevs"] if netdev["bond"])
    return {"UCX_IB_ROCE_PATH_FACTOR": str(path_factor(host.name, epoch, max(widths, default=1)))}


def reroll_notes(host: Host, variables: dict[str, str], has_ports: bool) -> list[str]:
    notes = []
    if has_ports:
        notes.append("HCCL has new source ports. Restart its jobs; static graph mode does not use them.")
        keys = {line.key for line in conf.parse(host.npu["hccn_conf"]["text"] or "")}
        if keys & {"multi_qp_count", "nslb_dp_listen_port"}:
            notes.append("hccn.conf sets multi_qp or nslb-dp, which outrank these ports, so HCCL may not move.")
    if "UCX_IB_ROCE_RANDOM_PATH" in variables:
        notes.append("This UCX draws a new port for each connection, so a reconnect is enough.")
    elif "UCX_IB_ROCE_PATH_FACTOR" in variables:
        notes.append("UCX has a new path factor. Restart its processes and create its containers anew.")
        notes.append(
            "Stock UCX cannot move path 0, the only path of an unbonded HCA below NDR. Use another HCA or GID."
        )
    return notes or ["Nothing can move: the role sets neither UCX's paths nor HCCL's source ports on this host."]
