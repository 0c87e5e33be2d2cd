"""Transport variables that the site has already set."""

from __future__ import annotations

import os
import re
import shlex

from .._host.errors import Gaps
from .._host.files import HostFiles, without_bom
from . import paths

_NAMES = (
    *("MC_TE_FILTERS", "MC_TE_FILTERS_EXCLUDE", "MC_MS_FILTERS", "MC_TENT_CONF", "MC_CUSTOM_TOPO_JSON"),
    *("MC_USE_TENT", "MC_USE_TEV1", "UCX_NET_DEVICES", "NCCL_IB_HCA"),
    *("HCCL_SOCKET_IFNAME", "HCCL_IF_BASE_PORT", "HCCL_RDMA_TC", "HCCL_RDMA_SL"),
    *("HCCL_RDMA_QP_PORT_CONFIG_PATH", "HCCL_RDMA_QPS_PER_CONNECTION", "HCCL_IF_IP", "ASCEND_RT_VISIBLE_DEVICES"),
)
_NCCL_FILE = "/etc/nccl.conf"
_ASSIGNMENT = re.compile(r"\s*(?:export\s+)?(\w+)=(.*)")


def read_environment(files: HostFiles, gaps: Gaps) -> dict[str, dict[str, str]]:
    """Each variable's value and place. As at login, a later file wins."""
    found = {}
    # NCCL's own file is raw text, and yields to the environment.
    nccl = re.search(r"^NCCL_IB_HCA=(.*)", files.read_or_report(_NCCL_FILE, gaps, "transport") or "", re.MULTILINE)
    if nccl:
        found["NCCL_IB_HCA"] = {"value": nccl.group(1), "place": _NCCL_FILE}
    # A session that has loaded our own file says nothing about the site.
    if os.environ.get("NPUFLEET_TRANSPORT") != paths.ENV_FILE:
        own = (name for name in _NAMES if name in os.environ)
        found.update({name: {"value": os.environ[name], "place": "the environment"} for name in own})
    for path in ("/etc/environment", *files.matching("/etc/profile.d/*.sh")):
        if files.resolve(path) == files.resolve(paths.ENV_FILE):
            continue
        text = without_bom(files.read_or_report(path, gaps, "transport") or "")
        for number, line in enumerate(text.splitlines(), 1):
            match = _ASSIGNMENT.fullmatch(line)
            value = _literal(match.group(2)) if match and match.group(1) in _NAMES else None
            if match and value is not None:
                found[match.group(1)] = {"value": value, "place": f"{path}:{number}"}
    return found


def _literal(text: str) -> str | None:
    """None for a value that only a shell could work out."""
    if "$" in text or "`" in text:
        return None
    try:
        return " ".join(shlex.split(text, comments=True)).rstrip(";")
    except ValueError:
        return None
