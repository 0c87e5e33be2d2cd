"""What a run does with each port of a host, and why it would refuse. The module and the controller share this."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Mapping

from .._facts.npu import Chip
from .._npu.generations import Generation
from . import changes, conf
from .settings import FAMILIES, IPV6, MIN_IPV6_MTU, Name, PortValues, live_values, shown


@dataclass(frozen=True)
class PortPlan:
    pids: list[int] | None
    live: PortValues
    # What hccn.conf gives the port.
    stored: PortValues
    declared: PortValues
    # The declared values, and those that must come with them.
    wanted: PortValues

    @property
    def todo(self) -> list[Name]:
        return changes.differences(self.wanted, self.live, self.stored)


def plan_ports(
    chips: Mapping[int, Chip], declared: Mapping[int, PortValues], stored: Mapping[int, PortValues]
) -> dict[int, PortPlan]:
    """Returns a plan for each chip that has a port, by physical id. `stored` has the values of hccn.conf."""
    plans = {}
    for port_id, chip in chips.items():
        if chip["port"]:
            live, saved, own = live_values(chip["port"]), stored.get(port_id, {}), declared.get(port_id, {})
            wanted = changes.completed(own, live, saved)
            plans[port_id] = PortPlan(chip["pids"], live, saved, own, wanted)
    return plans


def file_values(ports: Mapping[int, PortPlan], text: str, generation: Generation, mend: bool) -> dict[int, PortValues]:
    """Returns what hccn.conf should hold. Only `mend` lets a live value replace a line that nobody declared."""
    values, meant_by_port = {}, conf.meant_settings(text)
    for port_id, port in ports.items():
        meant = meant_by_port.get(port_id, set())
        mended = changes.file_values(port.wanted, port.live, port.stored, meant, generation.ports_per_gateway == 1)
        values[port_id] = mended if mend else _sparing_other_lines(mended, port, meant)
    return values


def _sparing_other_lines(mended: PortValues, port: PortPlan, meant: set[Name]) -> PortValues:
    values = {name: value for name, value in mended.items() if name in port.declared or name not in meant}
    for family in FAMILIES:
        gateway = port.stored.get(family.gateway)
        if gateway and family.address in port.declared and not family.reaches(port.declared, gateway):
            values[family.gateway] = mended[family.gateway]
    if "dscp_to_tc" in port.declared:
        values["dscp_to_tc"] = {**port.stored.get("dscp_to_tc", {}), **port.declared["dscp_to_tc"]}
    if "address" in port.declared:
        # A rule and its routes follow their address. Those that only the file has stay in it, as far as they fit.
        from_file = changes.with_dependents(port.declared, port.stored)
        if "policy_sources" in port.wanted:
            values["policy_sources"] = sorted({*port.wanted["policy_sources"], *from_file.get("policy_sources", ())})
        if "policy_routes" in port.wanted:
            routes = (*port.wanted["policy_routes"], *from_file.get("policy_routes", ()))
            by_network = {route.partition(" ")[0]: route for route in routes}
            values["policy_routes"] = sorted(by_network.values())
    return values


def obstacles(ports: Mapping[int, PortPlan], text: str) -> list[str]:
    """Returns why the ports cannot take their values, or could not keep them."""
    return [*_clashes(ports), *_overruled(ports, text), *_small_mtus(ports)]


def _clashes(ports: Mapping[int, PortPlan]) -> Iterator[str]:
    owners: dict[str, int] = {}
    for port_id, port in ports.items():
        for family in FAMILIES:
            address = port.wanted.get(family.address, port.live.get(family.address))
            owner = owners.setdefault(address, port_id) if address else port_id
            if owner != port_id and (family.address in port.wanted or family.address in ports[owner].wanted):
                yield f"{address} would be on both port {owner} and port {port_id}"


def _overruled(ports: Mapping[int, PortPlan], text: str) -> Iterator[str]:
    """Yields lines of the file that would defeat a declared address at the next boot."""
    pinned = {word for line in conf.parse(text) if line.key == "arp" for word in line.value.split()}
    holders = {port.live.get("address"): port_id for port_id, port in ports.items()}
    for port_id, port in ports.items():
        address = port.wanted.get("address")
        if port.stored.get("dhcp") and any(family.address in port.wanted for family in FAMILIES):
            yield f"port {port_id} gets its address by DHCP; turn that off with hccn_tool first"
        if address in pinned and holders.get(address, port_id) != port_id:
            yield f"arp_N lines of {conf.PATH} tie {address} to port {holders[address]}; delete them first"


def _small_mtus(ports: Mapping[int, PortPlan]) -> Iterator[str]:
    for port_id, port in ports.items():
        mtu = port.wanted.get("mtu", port.live.get("mtu"))
        if mtu is None or mtu >= MIN_IPV6_MTU:
            continue
        if "mtu" in port.todo:
            yield (
                f"port {port_id}: hccn_tool asks at a prompt before it sets an mtu below {MIN_IPV6_MTU}, because that"
                f" ends IPv6 on the port. If you mean {mtu}, run `hccn_tool -i {port_id} -mtu -s size {mtu}` by hand"
            )
        elif IPV6.address in port.todo:
            yield f"port {port_id} has mtu {mtu}, and IPv6 needs {MIN_IPV6_MTU}; declare a larger mtu"


def busy_npus(ports: Mapping[int, PortPlan]) -> str | None:
    """Names the NPUs whose port would change under a job."""
    busy = [
        f"NPU {port_id} ({'processes unknown' if port.pids is None else 'pid ' + shown(port.pids)})"
        for port_id, port in ports.items()
        if port.pids != [] and port.todo
    ]
    return f"{', '.join(busy)} may be running a job" if busy else None
