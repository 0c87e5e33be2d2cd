"""Judges /etc/hccl_rootinfo.json. The gate, the quarantine and the CDI plan all use this verdict."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._host.errors import Refusal
from ...module_utils._npu.install import DEFAULT_PATH
from .._fleet.host import Host
from . import live, validation
from .table import Table


@dataclass
class TableVerdict:
    table: Table | None = None
    # Why HCCL would refuse the file on this generation.
    invalid: list[str] = field(default_factory=list)
    # Where a valid file differs from the hardware.
    stale: list[str] = field(default_factory=list)
    # The physical ids that a valid rootinfo file has no entry for.
    uncovered: list[int] = field(default_factory=list)

    @property
    def is_bad(self) -> bool:
        return bool(self.invalid or self.stale)


def judge_host_file(host: Host) -> TableVerdict:
    file, generation = host.npu["ranktable"], host.generation
    if generation is None or (file["text"] is None and not file["defect"]):
        return TableVerdict()
    if file["defect"]:
        return TableVerdict(invalid=[file["defect"]])
    try:
        parsed = validation.parse(file["text"] or "")
    except Refusal as error:
        return TableVerdict(invalid=[str(error)])
    problems = validation.problems_of(parsed, generation, is_rootinfo=True)
    if problems:
        return TableVerdict(invalid=problems)
    table = validation.as_valid(parsed)
    verdict = TableVerdict(table)
    if generation.reads_rootinfo:
        if not _topology_resolves(host, table["topo_file_path"]):
            verdict.invalid = [f"topo_file_path {table['topo_file_path']} does not exist"]
        verdict.stale = [problem for rank in table["rank_list"] for problem in live.rank_mismatches(rank, host)]
        verdict.uncovered = sorted(set(host.chips) - {rank["device_id"] for rank in table["rank_list"]})
    else:
        directory = live.Directory([host])
        own = (server for server in table["server_list"] if directory.server(server))
        verdict.stale = [problem for server in own for problem in live.server_mismatches(server, host)]
    return verdict


def _topology_resolves(host: Host, path: str) -> bool:
    """Returns whether the file exists on the host, or in containers, which see the driver in its usual place."""
    install = host.npu["install_path"] or DEFAULT_PATH
    in_containers = (DEFAULT_PATH + found[len(install) :] for found in host.npu["topology_files"])
    # None: the probe could not look, and says so itself. That must not get the file quarantined.
    return host.npu["ranktable"]["topo_file_exists"] is not False or path in in_containers
