"""Joins the play's hosts with their snapshots, their baseline and their rows of the cabling plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from ansible.errors import AnsibleActionFail

from ...module_utils._host.errors import Facts
from .._fabric.cabling_plan import MAX_MIB, Plan, parse_plan
from .._fleet.action import read_on_controller
from .._fleet.host import Host
from .._snapshot.format import restore
from .._snapshot.sources import read_snapshots


def gather(
    hosts: list[Host], arguments: Facts, task_vars: Facts, now: datetime
) -> tuple[list[Host], Collection[str] | None]:
    """The hosts, and the names in the baseline."""
    if arguments["snapshots"]:
        if any(host.settings.get("gate_ping") for host in hosts):
            raise ValueError("gate_ping needs the hosts, and gate_snapshots contacts none; turn one of them off")
        entries = read_snapshots(arguments["snapshots"], task_vars)
        hosts = [restore(host, entries.get(host.name), now, arguments["snapshot_max_age"]) for host in hosts]
    baseline = read_snapshots(arguments["baseline"], task_vars)
    for host in hosts:
        if host.name in baseline and "facts" in baseline[host.name].record:
            host.baseline = Host.from_record(host.name, {}, baseline[host.name].record)
    if arguments["cabling_plan"]:
        _add_cabling(hosts, Path(arguments["cabling_plan"]))
    return hosts, set(baseline) if arguments["baseline"] else None


def read_cabling_plan(path: str) -> Plan:
    try:
        return parse_plan(path, read_on_controller(Path(path).expanduser().absolute(), MAX_MIB))
    except AnsibleActionFail as error:
        raise ValueError(f"gate_cabling_plan: {error.message}") from None


def _add_cabling(hosts: list[Host], path: Path) -> None:
    rows: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
    for (name, physical_id), cable in parse_plan(str(path), read_on_controller(path)).items():
        rows[name][physical_id] = cable
    for host in hosts:
        host.cabling = rows.get(host.name.lower()) or rows.get((host.system.get("hostname") or "").lower(), {})
    if any(not host.failure and host.ports for host in hosts) and not any(host.cabling for host in hosts):
        raise ValueError(f"{path} names none of the hosts; its first is {next(iter(rows))!r}")
