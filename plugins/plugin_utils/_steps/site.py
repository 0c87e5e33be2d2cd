"""What a gate does only on request: the site's own checks, and pings across the device fabric."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._hccn.ping import PingRequest
from ...module_utils._host.errors import Refusal
from .._fabric.ping_plan import plan_pings
from .._fabric.ports import pingable_ends
from .._fleet.play import Play
from .._fleet.probes import PROBES, load_hosts, probe_of
from .._report.inputs import ping_peers
from .gate import PINGS, SETTINGS
from .step import SKIPPED, Result, fleet_step, host_step


def has_checks(play: Play) -> bool:
    settings = probe_of(play.host_name).get("settings")
    return bool(settings and (settings["gate_tasks"] or "gate_checks" in play.variables))


@host_step
def find_checks(play: Play) -> Result:
    """Returns the host's task file, and sets the facts, which the checks may read."""
    if not has_checks(play):
        return {"has_checks": False, "file": None}
    probe = probe_of(play.host_name)
    file = probe["settings"]["gate_tasks"] and str(Path(probe["settings"]["gate_tasks"]).resolve())
    # Ansible cannot rescue an include that finds no file.
    if file and not Path(file).is_file():
        raise Refusal(f"gate_tasks: there is no file {file}")
    return {"has_checks": True, "file": file, "ansible_facts": probe["facts"]}


@host_step
def keep_checks(play: Play, *, checks: list[dict[str, object]]) -> Result:
    with PROBES.changing(play.host_name) as probe:
        probe["checks"] = checks
    return {}


@host_step
def keep_failure(play: Play, *, reason: str) -> Result:
    message = "The site's checks did not finish"
    check = {"id": "site-tasks", "passed": False, "severity": "unknown", "message": message, "evidence": reason}
    return keep_checks(play, checks=[check])


@fleet_step
def plan_fabric(play: Play) -> Result:
    hosts = [host for host in load_hosts(play, play.live_hosts) if host.settings.get("gate_ping")]
    # Only collect comes here with snapshots. With them, each slice makes the plan of the whole fleet.
    peers = ping_peers(SETTINGS.get()["gate_snapshots"], play.variables, set(play.hosts)) if hosts else []
    orders: dict[str, list[PingRequest]] = {host.name: [] for host in hosts}
    for source, target in plan_pings(pingable_ends([*hosts, *peers])).pairs:
        if source.host in orders:
            orders[source.host].append({"physical_id": source.physical_id, "address": target.address})
    PINGS.clear()
    for name, own in orders.items():
        PINGS.put(own, name)
    return {"has_pings": any(orders.values())}


@host_step
def ping(play: Play) -> Result:
    """The gate judges a host that could not ping."""
    orders = PINGS.find(play.host_name)
    if not orders:
        return SKIPPED
    with PROBES.changing(play.host_name) as probe:
        limits = {"timeout": probe["settings"]["probe_timeout"], "concurrency": probe["settings"]["probe_concurrency"]}
        try:
            probe["pings"] = play.call_in_root("_npu_ping", {**limits, "pings": orders})["pings"]
        except Refusal as error:
            probe["pings"] = [{**order, "sent": None, "received": None, "error": str(error)} for order in orders]
            return {"failed": True, "msg": str(error)}
    return {}
