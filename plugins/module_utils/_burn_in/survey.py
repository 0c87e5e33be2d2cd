"""Whether a host is idle, and which tests it has the tools for."""

from __future__ import annotations

import re
from typing import Iterator

from .._driver.holders import has_a_node_open
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles
from .._host.sysfs import SysfsFolder
from .._npu.inventory import read_inventory
from .job import CHIPS, HCAS, HCCL, PORTS
from .programs import Programs

_HCA_NODE = re.compile(r"/dev/infiniband/uverbs")
# These keep an HCA open on an idle host.
_DAEMONS = ("ibacm", "opensm", "srp_daemon", "rdma-ndd")


def missing_tools(programs: Programs) -> dict[str, str]:
    gaps = Gaps()
    for test in (PORTS, HCAS, CHIPS, HCCL):
        gaps.attempt("tool", test, lambda: programs.needed(test), None)  # noqa: B023
    return {gap["what"]: gap["why"] for gap in gaps.errors}


def user_of(programs: Programs, source: str, own: tuple[str, ...] = ()) -> str | None:
    """Names a process, other than our `own`, that uses an NPU or an HCA. Raises Refusal if the host cannot tell."""
    gaps = Gaps()
    inventory = read_inventory(programs.runner, programs.install, source, gaps)
    for chip in inventory.chips:
        if chip["pids"]:
            return f"process {chip['pids'][0]} is on NPU {chip['physical_id']}"
    if inventory.has_npus and (not inventory.chips or any(chip["pids"] is None for chip in inventory.chips)):
        cause = next((gap["why"] for gap in (*gaps.errors, *gaps.skipped)), "the driver lists no processes")
        raise Refusal(f"cannot tell whether the NPUs are idle: {cause}")
    return next(_hca_users(programs.runner.files, own), None)


def _hca_users(files: HostFiles, own: tuple[str, ...]) -> Iterator[str]:
    if not files.exists("/dev/infiniband"):
        return
    for pid in filter(str.isdecimal, files.names("/proc")):
        if has_a_node_open(files.local(f"/proc/{pid}"), _HCA_NODE):
            name = SysfsFolder(files, f"/proc/{pid}").text("comm")
            if name not in (*_DAEMONS, *own):
                yield f"process {pid} ({name or 'no name'}) has an HCA open"
