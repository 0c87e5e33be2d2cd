"""The fleet's NPU ports, as ends of cables and of pings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...module_utils._facts.npu import Port
from ...module_utils._hccn.settings import FAMILIES
from .._fleet.host import Host


@dataclass(frozen=True)
class End:
    host: str
    physical_id: int
    address: str
    leaf: str | None
    # Ports with the same key are expected to reach each other.
    rail: tuple[object, ...]

    def __str__(self) -> str:
        return f"{self.host} port {self.physical_id}"


def switch_of(port: Port) -> str | None:
    peer = port["lldp"]
    return (peer["system"] or peer["chassis"]) if peer else None


def cable_of(port: Port) -> tuple[str, str] | None:
    """Returns the switch and the switch port that LLDP names."""
    switch, peer = switch_of(port), port["lldp"]
    return (switch, peer["port"] or "") if switch and peer else None


def pingable_ends(hosts: Iterable[Host]) -> list[End]:
    ends = []
    for host in hosts:
        for physical_id, port in host.ports.items():
            family = next((family for family in FAMILIES if port.get(family.address)), None)
            interface = family and family.interface(dict(port))
            if family and interface and port["link"] == "UP":
                reach = f"routed IPv{family.version}" if port.get(family.gateway) else str(interface.network)
                ends.append(
                    End(host.name, physical_id, str(interface.ip), switch_of(port), (*host.fabric, physical_id, reach))
                )
    return ends
