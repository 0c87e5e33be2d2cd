"""Joins the play's hosts with their snapshots, their baseline, their history and their rows of the cabling plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._diagnosis.mentions import JobLog, log_at, search
from .._fabric.cabling_plan import MAX_MIB, Plan, parse_plan, rows_by_host
from .._fabric.ping_plan import drop_stale_pings
from .._fleet.files import read_on_controller
from .._fleet.host import Host
from .._fleet.identity import HostNames
from .._fleet.settings import Settings, settings_from
from .._history.history import History
from .._history.sightings import sightings_in
from .._rules.engine import probed
from .._snapshot.format import restore
from .._snapshot.sources import ARTIFACTS, paths_of, read_snapshots
from .burn_in import remember_load


def from_snapshots(hosts: list[Host], sources: list[str], task_vars: Untyped, now: datetime) -> list[Host]:
    entries = read_snapshots(sources, task_vars)
    hosts = [restore(it, entries.get(it.name), now, it.settings.get("gate_snapshot_max_age", 0)) for it in hosts]
    # From an earlier job of Tower's workflow, which may be the one that was to collect these hosts.
    cause = task_vars.get("npufleet_failure")
    for host in hosts:
        if cause and host.name not in entries:
            host.failure = f"{host.failure}. An earlier job has failed: {cause}"
    drop_stale_pings([host for host in hosts if host.pings is not None])
    return hosts


def ping_peers(sources: list[str], task_vars: Untyped, own: Collection[str]) -> list[Host]:
    """Returns the other hosts that take part in pings, as earlier snapshots know them. At first there are none."""
    present = [source for source in sources if source.strip() == ARTIFACTS or paths_of(source.strip())]
    records = {name: entry.record for name, entry in read_snapshots(present, task_vars).items() if name not in own}
    return [
        Host.from_record(name, record, settings_from({"npufleet_expect": {"fabric": record["fabric"]}}, Settings))
        for name, record in records.items()
        if "fabric" in record
    ]


def _has_snapshots(source: str) -> bool:
    path = Path(source.strip()).expanduser()
    try:
        return bool(paths_of(source.strip()))
    except OSError as error:
        raise Refusal(f"gate_baseline: cannot read {path} on the controller: {error.strerror}") from error


def add_baselines(hosts: list[Host], task_vars: Untyped) -> tuple[Collection[str] | None, list[str]]:
    """Returns the hosts that were there before, or None if no host has a baseline, and the sources that are missing."""
    members = defaultdict(list)
    for host in hosts:
        members[tuple(host.settings.get("gate_baseline", ()))].append(host)
    names: set[str] = set()
    missing, has_any = [], False
    for sources, own in members.items():
        present = [source for source in sources if source.strip() == ARTIFACTS or _has_snapshots(source)]
        baseline = read_snapshots(present, task_vars)
        missing += [source for source in sources if source not in present or not baseline]
        has_any |= bool(baseline)
        # A host without a baseline is not new.
        names.update(baseline or [host.name for host in own])
        for host in own:
            if host.name in baseline and "facts" in baseline[host.name].record:
                host.baseline = Host.from_record(host.name, baseline[host.name].record)
                host.baseline.read_at = baseline[host.name].created
    return names if has_any else None, [f"there is no snapshot at {source}" for source in dict.fromkeys(missing)]


def add_history(hosts: list[Host], folder: Path, now: datetime, days: int) -> History:
    readings = {host.name: (host.read_at, host.parts) for host in probed(hosts)}
    history = History(folder, now, days, readings)
    history.recall(min((host.asked_at for host in hosts if host.asked_at), default=now))
    for host in probed(hosts):
        if record := host.system.get("check_record"):
            host.sightings = sightings_in(record, host.asked_at or host.read_at, host.read_at)
            history.memories[host.name].take_codes(host.sightings)
        remember_load(host, history.memories[host.name])
        host.past, host.events = history.memories[host.name].past, history.memories[host.name].events()
    return history


def add_log(hosts: list[Host], path: str, inventory: Collection[str]) -> JobLog:
    log = search(log_at(path), hosts, inventory)
    # A rule may look further when it is asked about one of its codes.
    for host in probed(hosts):
        host.settings = {**host.settings, "gate_codes": [*host.settings["gate_codes"], *log["codes"]]}
    return log


def read_cabling_plan(path: str) -> Plan:
    try:
        return parse_plan(path, read_on_controller(Path(path).expanduser().absolute(), MAX_MIB))
    except Refusal as error:
        raise Refusal(f"gate_cabling_plan: {error}") from None


def add_cabling(hosts: list[Host], inventory: Collection[str]) -> list[str]:
    """Returns what has no effect in the plans."""
    members, names = defaultdict(list), HostNames(hosts, inventory)
    for host in probed(hosts):
        members[host.settings["gate_cabling_plan"]].append(host)
    seen = {host.name for own in members.values() for host in own}
    return [line for path, own in members.items() if path for line in _add_plan(path, own, seen, names)]


def _add_plan(path: str, hosts: list[Host], seen: set[str], names: HostNames) -> Iterator[str]:
    plan = read_cabling_plan(path)
    rows, unused = rows_by_host(path, plan, names)
    if unused and not rows and any(host.ports for host in hosts):
        raise Refusal(f"{path} names none of the hosts; one of its names is {min(plan)[0]!r}")
    for host in hosts:
        host.cabling = rows.pop(host.name, {})
    yield from unused
    yield from (
        f"{path} has rows for {name}, whose gate_cabling_plan is not this file" for name in rows if name in seen
    )
