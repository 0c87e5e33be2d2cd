"""Decides what must change on a port and in hccn.conf. Pure, so check mode and a real run agree."""

from __future__ import annotations

from .._host.errors import Facts
from .settings import FAMILIES, IPV4, NAMES, POLICY_NAMES, satisfies


def differences(wanted: Facts, live: Facts, stored: Facts) -> list[str]:
    """The settings that the device lacks. The file speaks for those that cannot be read from it."""
    have = {**stored, **live}
    return [name for name in NAMES if name in wanted and not satisfies(name, have.get(name), wanted[name])]


def with_dependents(wanted: Facts, live: Facts) -> Facts:
    """Add what a new address takes with it although nobody declared it."""
    complete = dict(wanted)
    for family in FAMILIES:
        gateway = live.get(family.gateway)
        if gateway and family.address in wanted and family.gateway not in wanted:
            complete[family.gateway] = gateway if family.reaches(wanted, gateway) else None
    old, new = live.get("address"), wanted.get("address")
    if new and old in (live.get("policy_sources") or ()) and "policy_sources" not in wanted and new != old:
        network = IPV4.interface(wanted)
        routes = []
        for route in live.get("policy_routes") or ():
            via = route.rpartition(" ")[2]
            if via == old and network:
                routes.append(f"{network.network} via {new}")
            elif IPV4.reaches(wanted, via):
                routes.append(route)
        complete["policy_sources"] = sorted({*live["policy_sources"], new} - {old})
        complete["policy_routes"] = sorted(set(routes))
    return complete


def file_values(wanted: Facts, live: Facts, stored: Facts, meant: set[str], own_gateway: bool) -> Facts:
    """What hccn.conf should hold for a port: the declared values, and the live ones where it disagrees."""
    needed = {name for family in FAMILIES for name in (family.address, family.mask)}
    if own_gateway:
        needed |= {family.gateway for family in FAMILIES}
    values: Facts = {}
    if not stored.get("dhcp"):
        # A key stays when the device has no value: the boot-time restore may simply not have run yet.
        values = {name: live[name] for name in meant | needed if live.get(name) is not None}
    for name in POLICY_NAMES:
        if not values.get(name):
            values.pop(name, None)
    if "dscp_to_tc" in values:
        values["dscp_to_tc"] = {dscp: live["dscp_to_tc"].get(dscp, 0) for dscp in stored.get("dscp_to_tc", ())}
        values["dscp_to_tc"] = values["dscp_to_tc"] or live["dscp_to_tc"] or None
    if "dscp_to_tc" in wanted:
        wanted = {**wanted, "dscp_to_tc": {**(values.get("dscp_to_tc") or {}), **wanted["dscp_to_tc"]}}
    return {**values, **wanted}


def safe_order(wanted: dict[int, Facts], live: dict[int, Facts]) -> list[tuple[int, bool]]:
    """(port, park) steps. The tool refuses an address that a sibling holds, so a cycle parks one port first."""

    def blockers(port_id: int) -> set[int]:
        taken = [(family.address, wanted[port_id].get(family.address)) for family in FAMILIES]
        return {
            other
            for other in holding - {port_id}
            if any(address and live[other].get(name) == address for name, address in taken)
        }

    waiting, holding = sorted(wanted), set(wanted)
    steps = []
    while waiting:
        ready = next((port_id for port_id in waiting if not blockers(port_id)), None)
        port_id = min(blockers(waiting[0])) if ready is None else ready
        steps.append((port_id, ready is None))
        holding.discard(port_id)
        if ready is not None:
            waiting.remove(port_id)
    return steps
