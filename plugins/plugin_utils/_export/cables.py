"""cables.csv: today's LLDP as a cabling plan. A cable that the plan cannot hold is a comment that says why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from ...module_utils._facts.npu import Port
from .._fabric.cabling_plan import same_port
from .._fabric.ports import cable_of
from .._fleet.host import Host
from .sheet import Sheet

_NOT_READ = "LLDP could not be read"


def cables(hosts: Sequence[Host], doubted: Collection[tuple[str, int]] = ()) -> Sheet:
    """The cables of the `doubted` hosts' ports become comments."""
    sheet = Sheet(("host", "npu", "switch", "port", "note"))
    seen = (cable_of(port) for host in hosts if not host.failure for port in host.ports.values())
    uses = Counter(same_port(*cable) for cable in seen if cable)
    for host in hosts:
        if host.failure:
            sheet.add_comment(host.name, (None, None, None, f"not read: {host.failure}"))
            continue
        # A port that is there says for itself what it lacks.
        if errors := host.errors("listing") or ([] if host.ports else host.errors("port")):
            sheet.add_comment(host.name, (None, None, None, f"not read: {'; '.join(errors)}"))
            sheet.remarks["some NPUs or ports could not be read"].append(host.name)
            sheet.unread.add(host.name)
        if any(chip["ub"] for chip in host.chips.values()):
            sheet.add_comment(host.name, (None, None, None, "UB ports give no LLDP"))
            sheet.remarks["UB ports give no LLDP"].append(host.name)
        else:
            _add_ports(sheet, host, uses, doubted)
    return sheet


def _add_ports(sheet: Sheet, host: Host, uses: Counter[tuple[str, str]], doubted: Collection[tuple[str, int]]) -> None:
    for key, port in sorted(host.ports.items()):
        if cause := _obstacle(port, uses):
            sheet.add_comment(host.name, (key, None, None, cause))
            sheet.remarks[f"some ports have no row, because {cause.partition(':')[0]}"].append(host.name)
            if cause == _NOT_READ:
                sheet.unread.add(host.name)
        elif (host.name, key) in doubted:
            seen = " ".join(cable_of(port) or ())
            sheet.add_comment(host.name, (key, None, None, f"like hosts are cabled otherwise: {seen}"))
        else:
            sheet.add((host.name, key, *(cable_of(port) or ()), None))


def _obstacle(port: Port, uses: Counter[tuple[str, str]]) -> str | None:
    cable = cable_of(port)
    if cable is None:
        if port["link"] == "DOWN":
            return "the link is down"
        return _NOT_READ if {"lldp", "link"} & set(port.get("unread", ())) else "no switch answers over LLDP"
    if not all(same_port(*cable)):
        return f"the switch does not name itself or its port: {' '.join(cable)}"
    return f"several NPUs see the same switch port: {' '.join(cable)}" if uses[same_port(*cable)] > 1 else None
