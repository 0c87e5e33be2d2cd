"""Explains why LLDP has found no switch for a host."""

from __future__ import annotations

from .._fleet.host import Host
from .providers import Member


def _of_npus(host: Host) -> str | None:
    up = [port for port in host.ports.values() if port["link"] == "UP"]
    if any("lldp" not in port["unread"] for port in up):
        return "no switch answers on its NPUs' ports, so LLDP may be off there"
    if up:
        return "its NPUs do not support the LLDP query"
    if host.ports:
        return "no link of its NPUs is up"
    if any(chip["ub"] for chip in host.chips.values()):
        return "UB ports give no LLDP"
    return "its NPUs have no ports" if host.has_npus else None


def _of_interfaces(member: Member) -> str | None:
    is_named = bool(member.settings.get("topology_interfaces"))
    if member.seen["lldp"]:
        unused = "that topology_interfaces names" if is_named else "of an HCA, and topology_interfaces is not set"
        return f"lldpctl sees no switch on an interface {unused}"
    if not (is_named or member.host.hcas):
        return None if member.host.ports else "it has no HCA, and topology_interfaces is not set"
    return "lldpctl is not installed" if member.seen.get("lacks_lldpctl") else "lldpctl sees no switch"


def why_no_switch(member: Member) -> str:
    return "; ".join(filter(None, (_of_npus(member.host), _of_interfaces(member))))
