"""Decides what must change on a port and in hccn.conf. Pure, so check mode and a real run agree."""

from __future__ import annotations

from .settings import FAMILIES, IPV4, NAMES, POLICY_NAMES, Name, PortValues, satisfies, subnet


def differences(wanted: PortValues, live: PortValues, stored: PortValues) -> list[Name]:
    """Returns the settings that the device lacks. The file speaks for those that cannot be read from it."""
    have = {**stored, **live}
    return [name for name in NAMES if name in wanted and not satisfies(name, have.get(name), wanted[name])]


def awaits_restore(live: PortValues, stored: PortValues) -> bool:
    """Returns whether the file has an address and the port has none. Its other values are then the factory's."""
    return not _has_address(live) and _has_address(stored)


def _has_address(values: PortValues) -> bool:
    return any(values.get(family.address) for family in FAMILIES)


def completed(wanted: PortValues, live: PortValues, stored: PortValues) -> PortValues:
    """Returns the declared values, and those that must come with them although nobody declared them."""
    if not (_has_address(wanted) and awaits_restore(live, stored)):
        return with_dependents(wanted, live)
    saved: PortValues = {name: stored[name] for name in NAMES if name in stored}
    complete = {**saved, **with_dependents(wanted, saved)}
    if "dscp_to_tc" in saved:
        complete["dscp_to_tc"] = {**saved["dscp_to_tc"], **complete["dscp_to_tc"]}
    return complete


def with_dependents(wanted: PortValues, current: PortValues) -> PortValues:
    """Returns `wanted` with the gateway, rule and routes that follow a new address, as far as they still fit."""
    complete = dict(wanted)
    for family in FAMILIES:
        gateway = current.get(family.gateway)
        if gateway and family.address in wanted and family.gateway not in wanted:
            complete[family.gateway] = gateway if family.reaches(wanted, gateway) else None
    old, new, mask = current.get("address"), wanted.get("address"), wanted.get("netmask")
    if new is None or mask is None:
        return complete
    routes = dict(route.split(" via ") for route in current.get("policy_routes") or ())
    kept = {network: via for network, via in routes.items() if via != old and IPV4.reaches(wanted, via)}
    if "policy_routes" in wanted and wanted["keeps_routes"]:
        kept.update(route.split(" via ") for route in wanted["policy_routes"])
    elif "policy_routes" not in wanted and old != new and old in (current.get("policy_sources") or ()):
        if old in routes.values():
            kept[str(subnet(f"{new}/{mask}"))] = new
        complete["policy_sources"] = sorted({*current["policy_sources"], new} - {old})
    else:
        return complete
    return {**complete, "policy_routes": sorted(f"{network} via {via}" for network, via in kept.items())}


def file_values(
    wanted: PortValues, live: PortValues, stored: PortValues, meant: set[Name], own_gateway: bool
) -> PortValues:
    """Returns what hccn.conf should hold for a port: the declared values, and the live ones where it disagrees."""
    needed: set[Name] = {name for family in FAMILIES for name in (family.address, family.mask)}
    if own_gateway:
        needed |= {family.gateway for family in FAMILIES}
    values: PortValues = {}
    if not stored.get("dhcp") and not awaits_restore(live, stored):
        # A key stays when the device has no value, since no reading says that it is wrong.
        values = {name: live[name] for name in meant | needed if live.get(name) is not None}
    for family in FAMILIES:
        gateway = values.get(family.gateway, stored.get(family.gateway))
        # Kept, a gateway outside the new subnet would fail each boot.
        if gateway and family.address in wanted and not family.reaches(wanted, gateway):
            values[family.gateway] = None
    for name in POLICY_NAMES:
        if not values.get(name):
            values.pop(name, None)
    if "dscp_to_tc" in values:
        values["dscp_to_tc"] = {dscp: live["dscp_to_tc"].get(dscp, 0) for dscp in stored.get("dscp_to_tc", ())}
        values["dscp_to_tc"] = values["dscp_to_tc"] or live["dscp_to_tc"] or None
    if "dscp_to_tc" in wanted:
        wanted = {**wanted, "dscp_to_tc": {**(values.get("dscp_to_tc") or {}), **wanted["dscp_to_tc"]}}
    return {**values, **wanted}


def safe_order(wanted: dict[int, PortValues], live: dict[int, PortValues]) -> list[tuple[int, bool]]:
    """Returns (port, park) steps. The tool refuses an address that a sibling holds, so a cycle parks a port first."""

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
