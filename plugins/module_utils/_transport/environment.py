"""Transport variables that the site has already set."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from functools import partial
from typing import Iterator

from .._facts.transport import SiteVariable
from .._host.errors import Gaps
from .._host.files import HostFiles
from . import paths
from .ucx import PATH_KEYS

# Those that name a file or folder, each with the file that its reader looks for in the folder.
PATH_NAMES = {
    "HCCL_RDMA_QP_PORT_CONFIG_PATH": posixpath.basename(paths.SOURCE_PORT_FILE),
    **dict.fromkeys(("HCCL_WHITELIST_FILE", "RANK_TABLE_FILE", "RANKTABLEFILE", "ASCEND_HOME_PATH"), ""),
    **dict.fromkeys(("ASCEND_OPP_PATH", "MC_CUSTOM_TOPO_JSON", "MOONCAKE_CONFIG_PATH", "NCCL_CONF_FILE"), ""),
    **dict.fromkeys(("NCCL_TOPO_FILE", "UCX_CONFIG_DIR"), ""),
}
# That these are set is what matters, and openEuler 20.03 has the shell work one of them out.
BINDING_NAMES = ("OMP_PROC_BIND", "GOMP_CPU_AFFINITY")
NAMES = (
    *PATH_NAMES,
    *BINDING_NAMES,
    *PATH_KEYS,
    *("MC_TE_FILTERS", "MC_TE_FILTERS_EXCLUDE", "MC_MS_FILTERS", "MC_TENT_CONF"),
    *("MC_USE_TENT", "MC_USE_TEV1", "UCX_NET_DEVICES", "NCCL_IB_HCA"),
    *("HCCL_SOCKET_IFNAME", "HCCL_IF_BASE_PORT", "HCCL_RDMA_TC", "HCCL_RDMA_SL"),
    *("HCCL_RDMA_QPS_PER_CONNECTION", "HCCL_IF_IP", "ASCEND_RT_VISIBLE_DEVICES", "HCCL_HOST_SOCKET_PORT_RANGE"),
    *("HCCL_CONNECT_TIMEOUT", "HCCL_RDMA_RETRY_CNT", "HCCL_WHITELIST_DISABLE"),
    *("GLOO_SOCKET_IFNAME", "TP_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME", "VLLM_HOST_IP"),
    *("NCCL_IB_GID_INDEX", "MC_GID_INDEX", "UCX_IB_GID_INDEX", "MC_IB_PORT", "NCCL_IB_PKEY"),
    *("HCCL_BUFFSIZE", "HCCL_ALGO", "HCCL_DETERMINISTIC", "HCCL_OP_EXPANSION_MODE", "HCCL_OP_RETRY_ENABLE"),
    *("HCCL_INTRA_PCIE_ENABLE", "HCCL_INTRA_ROCE_ENABLE", "HCCL_INTER_HCCS_DISABLE", "HCCL_SOCKET_FAMILY"),
    *("HCCL_EXEC_TIMEOUT", "HCCL_RDMA_TIMEOUT", "HCCL_MULTI_QP_THRESHOLD", "HCCL_OP_RETRY_PARAMS"),
    *("HCCL_DIAGNOSE_ENABLE", "HCCL_ENTRY_LOG_ENABLE", "HCCL_DEBUG_CONFIG", "HCCL_RDMA_PCIE_DIRECT_POST_NOSTRICT"),
    *("HCCL_NPU_SOCKET_PORT_RANGE", "HCCL_LOGIC_SUPERPOD_ID", "NCCL_HOSTID"),
    *("ASCEND_LAUNCH_BLOCKING", "TASK_QUEUE_ENABLE", "ASCEND_GLOBAL_LOG_LEVEL"),
)
NCCL_FILE, PAM_FILE, _PROFILES = "/etc/nccl.conf", "/etc/environment", "/etc/profile.d/*.sh"
# The kernel's limit for one variable.
MAX_LINE = 128 * 1024
_ASSIGNMENT = re.compile(r"(?:export\s+)?(\w+)=(.*)")


def read_environment(files: HostFiles, gaps: Gaps) -> dict[str, SiteVariable]:
    """Returns each variable's value and place. As at login, a later file wins."""
    found: dict[str, SiteVariable] = {}
    # NCCL's own file is raw text, and yields to the environment.
    nccl = gaps.attempt(
        "transport", NCCL_FILE, lambda: "" if files.is_dir(NCCL_FILE) else files.read(NCCL_FILE, "utf-8"), ""
    )
    for name, value in re.findall(r"(?m)^(NCCL_\w+)=(.*)", nccl or ""):
        if name in NAMES:
            found.setdefault(name, {"value": value, "place": NCCL_FILE})
    # A session that has loaded our own file says nothing about the site.
    if os.environ.get("NPUFLEET_TRANSPORT") != paths.ENV_FILE:
        own = (name for name in NAMES if name in os.environ)
        found.update({name: {"value": os.environ[name], "place": "the environment"} for name in own})
    for path in (PAM_FILE, *gaps.attempt("transport", _PROFILES, lambda: files.matching(_PROFILES), [])):
        if gaps.attempt("transport", path, partial(files.same, path, paths.ENV_FILE), True):
            continue
        text = files.read_or_report(path, gaps, "transport") or ""
        for number, line in enumerate(text.splitlines(), 1):
            if not any(name in line for name in NAMES):
                continue
            if len(line) > MAX_LINE:
                gaps.error("transport", f"{path}:{number}", "the line is longer than the limit of 128 KiB")
                continue
            for name, value in set_by(path, line).items():
                found[name] = {"value": value, "place": f"{path}:{number}"}
    return found


def set_by(path: str, line: str) -> dict[str, str]:
    """Returns the transport variables that one line of a login file sets."""
    pairs = (_pam_assignment if path == PAM_FILE else _shell_assignments)(line)
    # Only a shell could work the other values out.
    known = {name: value for name, value in pairs if name in BINDING_NAMES or not re.search("[$`]", value)}
    return {name: known[name] for name in known if name in NAMES}


def _pam_assignment(line: str) -> Iterator[tuple[str, str]]:
    """Yields the line's variable as pam_env reads it. It takes the rest of the line, so JSON keeps its quotes."""
    match = _ASSIGNMENT.fullmatch(line.partition("#")[0].strip())
    if match:
        name, value = match.groups()
        yield name, value[1:-1] if value[:1] in "\"'" and value[:1] == value[-1:] else value


def _shell_assignments(line: str) -> Iterator[tuple[str, str]]:
    """Yields the variables that the line sets: three for `export A=1 B=2; C=3`, and none for `A=1 command`."""
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        # A quote that goes on in the next line.
        return
    statements: list[list[str]] = [[]]
    for word in words:
        if word.rstrip(";"):
            statements[-1].append(word.rstrip(";"))
        if word.endswith(";"):
            statements.append([])
    for statement in statements:
        matches = [_ASSIGNMENT.fullmatch(word) for word in statement]
        if statement[:1] != ["export"] and not all(matches):
            # What follows a command may depend on it, as in `if ...; then`.
            return
        yield from ((match.group(1), match.group(2)) for match in matches if match)
