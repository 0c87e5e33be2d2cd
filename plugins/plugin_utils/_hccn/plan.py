"""The plan of the role hccn. The module reads the ports again under its lock, and decides with the same code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils._facts.npu import Port
from ...module_utils._hccn import conf
from ...module_utils._hccn.plan import PortPlan, file_values, plan_ports
from ...module_utils._hccn.settings import shown
from .._fleet.host import Host
from .._plan.plan import Call, Change, Plan
from .declaration import Declaration, declare


@dataclass
class HccnPlan(Plan):
    declared: Declaration = field(default_factory=Declaration)


def plan(host: Host, findings_only: bool = False) -> HccnPlan:
    """Returns the plan. The gate has its own rules for the file, so `findings_only` stops before that slow part."""
    declared, settings, file = declare(host), host.settings, host.npu["hccn_conf"]
    found = HccnPlan(problems=[*declared.problems, *filter(None, [declared.obstacle])], declared=declared)
    for problem in declared.problems:
        found.changes.append(Change(problem, "The declared device network is not valid", fix="Correct the inventory."))
    mends = host.ports and (settings["hccn_mend_file"] or file["interrupted"])
    if found.problems or not (declared.ports or mends) or host.generation is None:
        return found

    text = file["text"] or ""
    ports = plan_ports(host.chips, declared.wanted, host.stored_ports)
    for port_id, port in sorted(ports.items()):
        found.changes += _port_changes(port_id, port, host.ports[port_id])
    if findings_only:
        return found
    values = file_values(ports, text, host.generation, settings["hccn_mend_file"])
    if file["interrupted"] or file["defect"] or conf.render(text, values) != text:
        found.changes.append(Change(f"{conf.PATH} differs"))
    arguments = {
        "source": settings["probe_source"],
        "timeout": settings["probe_timeout"],
        "concurrency": settings["probe_concurrency"],
        "ports": declared.ports,
        "allow_busy": settings["hccn_allow_busy"],
        "mend_file": settings["hccn_mend_file"],
    }
    found.calls.append(Call("hccn", arguments))
    return found


def _port_changes(port_id: int, port: PortPlan, facts: Port) -> Iterator[Change]:
    unread = facts["unread"]
    for name in port.todo:
        # TLS stays unread by choice until the file has its key.
        if name not in unread or name == "tls":
            values = f"{shown({**port.stored, **port.live}.get(name))}, not {shown(port.wanted[name])}"
            yield Change(f"port {port_id} {name}: {values}", "A port differs from the inventory", devices=(port_id,))
    for key in sorted(key for key in port.wanted if key in unread):
        is_owed = key in port.declared and key not in ("tls", "gateway") and not facts.get("is_brief")
        yield Change(f"port {port_id} {key} was not read", "A declared setting" if is_owed else None, "unknown")
    if port.stored.get("dhcp"):
        yield Change(f"port {port_id} gets its address by DHCP")
