"""Assembles the `npufleet_host` fact: the host's own state, beside its hardware."""

from __future__ import annotations

import os
import stat
from functools import partial
from pathlib import PurePosixPath
from typing import Collection, NamedTuple

from .._facts.host import HostFacts, Runtime, WithHealth
from .._facts.node_check import WithNodeCheck
from .._facts.npu import NpuFacts
from .._facts.rdma import RdmaFacts
from .._facts.transport import TransportFacts
from .._host.cdi_files import has_backups, read_specs
from .._host.errors import Gaps
from .._host.files import HostFiles
from .._host.machine import read_machine
from .._host.network import read_network
from .._host.sysfs import SysfsFolder
from .._host.tools import Runner
from .._host.writing import mode_of
from .._node_check.episodes import read_record
from .._node_check.installed import read_installed
from .._repair.records import read_repairs
from .._rollout.journal import unfinished_roll
from .._runtimes.engines import read_engines
from .._runtimes.status import read_runtimes
from .._transport.probe import read_transport

_VENDOR_RUNTIME = "/usr/local/Ascend/Ascend-Docker-Runtime/ascend-docker-runtime"


class ProgramFacts(NamedTuple):
    runtimes: list[Runtime]
    transport: TransportFacts
    gaps: Gaps


def ask_programs(runner: Runner, tent_file: str | None, ucx_prefix: str | None) -> ProgramFacts:
    """Asks the container runtimes and UCX. That needs no other fact, so it may run beside the NPUs' probe."""
    gaps = Gaps()
    return ProgramFacts(read_runtimes(runner), read_transport(runner, tent_file, ucx_prefix, gaps), gaps)


def probe_host(
    runner: Runner,
    npu: NpuFacts,
    rdma: RdmaFacts,
    paths: list[str],
    tent_file: str | None,
    ucx_prefix: str | None,
    health: bool = False,
    without: Collection[str] = (),
    asked: ProgramFacts | None = None,
) -> HostFacts:
    """Reads the host. `without` may name the facts `testimony`, `fingerprint`, `whereabouts` and `node_check`."""
    files = runner.files
    nodes = files.names("/sys/devices/system/node", "node[0-9]*")
    runtimes, transport, gaps = asked or ask_programs(runner, tent_file, ucx_prefix)
    pids = sorted({pid for chip in npu["devices"] for pid in chip["pids"] or ()})
    hostname = _hostname(files.read_or_report("/etc/hostname", gaps, "host") or "")
    network = read_network(files, (netdev["name"] for hca in rdma["devices"] for netdev in hca["netdevs"]))
    engines = read_engines(runner, runtimes, ask_daemon=health and bool(npu["devices"]))
    with_health: WithHealth = {}
    if health:
        from .._state import container_stack, daemons, loader, probe, software

        libraries = gaps.optional("software", "libraries", lambda: loader.libraries(runner))
        with_health = {
            "state": probe.read_state(runner, npu, rdma, hostname, network, transport, gaps),
            "software": software.read_software(runner, npu, transport, libraries, gaps),
            "container_stack": container_stack.read_container_stack(runner, npu, engines, gaps),
        }
        if "testimony" not in without:
            from .._testimony.probe import read_testimony

            slurm = gaps.optional("testimony", "slurmd", lambda: daemons.of_slurm(runner))
            states = {**(with_health["container_stack"]["daemons"] or {}), **(slurm or {})}
            with_health["testimony"] = read_testimony(runner, npu, rdma, states, gaps)
        if "fingerprint" not in without:
            from .._fingerprint.probe import read_fingerprint

            with_health["fingerprint"] = read_fingerprint(runner, libraries, gaps)
        if "whereabouts" not in without:
            from .whereabouts import read_whereabouts

            with_health["whereabouts"] = read_whereabouts(runner, rdma)
    with_check: WithNodeCheck = (
        {} if "node_check" in without else {"node_check": read_installed(files), **read_record(files)}
    )
    return {
        "hostname": hostname,
        "architecture": os.uname().machine,
        "machine": read_machine(files),
        "numa_nodes": sorted(int(name[len("node") :]) for name in nodes),
        "interfaces": files.names("/sys/class/net"),
        **network,
        "processes": {str(pid): SysfsFolder(files, f"/proc/{pid}").text("comm") for pid in pids},
        "existing_paths": [path for path in paths if gaps.attempt("cdi", path, partial(files.exists, path), False)],
        "writable_paths": _writable_by_all(files, npu["container_paths"]["mounts"]),
        "cdi_specs": read_specs(files, gaps),
        "has_cdi_backups": gaps.optional("cdi", "backups", partial(has_backups, files)),
        "runtimes": runtimes,
        "engines": engines,
        "vendor_runtime": gaps.attempt("host", _VENDOR_RUNTIME, partial(files.exists, _VENDOR_RUNTIME), None),
        "transport": transport,
        **with_health,
        **read_repairs(files, gaps),
        **with_check,
        "unfinished_roll": unfinished_roll(files),
        **gaps.as_facts(),
    }


def _hostname(text: str) -> str | None:
    """Returns the first line that is neither blank nor a comment, as systemd does."""
    return next((line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")), None)


def _writable_by_all(files: HostFiles, mounts: list[str]) -> list[str]:
    sources = (PurePosixPath(files.resolve(path)) for path in mounts)
    paths = {str(path) for source in sources for path in (source, *source.parents)}
    return sorted(path for path in paths if (mode_of(files, path) or 0) & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH)
