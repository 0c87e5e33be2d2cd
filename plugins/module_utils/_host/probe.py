"""Assembles the `npufleet_host` fact: the host's own state, beside its hardware."""

from __future__ import annotations

import os

from .._runtimes.status import read_runtimes
from .._transport.probe import read_transport
from .cdi_files import read_specs
from .errors import Facts, Gaps
from .sysfs import SysfsFolder
from .tools import Runner


def probe_host(runner: Runner, paths: list[str], tent_file: str | None, ucx_prefix: str | None) -> Facts:
    files, gaps = runner.files, Gaps()
    nodes = files.names("/sys/devices/system/node", "node[0-9]*")
    return {
        "hostname": (files.read_or_report("/etc/hostname", gaps, "host") or "").strip() or None,
        "architecture": os.uname().machine,
        "numa_nodes": sorted(int(name[len("node") :]) for name in nodes),
        "interfaces": files.names("/sys/class/net"),
        "default_interface": _default_interface(SysfsFolder(files, "/proc/net").text("route") or ""),
        "existing_paths": list(filter(files.exists, paths)),
        "cdi_specs": read_specs(files, gaps),
        "runtimes": read_runtimes(runner),
        "transport": read_transport(runner, tent_file, ucx_prefix, gaps),
        **gaps.as_facts(),
    }


def _default_interface(routes: str) -> str | None:
    rows = (line.split() for line in routes.splitlines()[1:])
    defaults = [(int(row[6]), row[0]) for row in rows if len(row) > 7 and row[1] == row[7] == "00000000"]
    return min(defaults)[1] if defaults else None
