"""Rules about the NPUs' own links."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._facts.npu import Chip, Port
from ...module_utils._hccn import conf
from ...module_utils._hccn.ports import QUIET_NET_HEALTH
from ...module_utils._hccn.settings import FAMILIES, PortValues
from ...module_utils._npu.generations import ROCE
from .._fabric.link_signs import links_of, why_down
from .._fleet.host import Host
from .._fleet.text import listed
from .engine import FAIL, NETWORK, UNKNOWN, WARN, FleetOutcome, Hit, Outcome, RuleSet, ports, probed, unconfirmed


def has_roce_ports(host: Host) -> bool:
    return bool(host.generation and host.generation.fabric == ROCE)


def is_addressed(port: Port | PortValues) -> bool:
    return any(port.get(family.address) for family in FAMILIES)


def _is_cabled(host: Host) -> bool:
    return host.had_link or any(link.has_been_up for link in links_of(host))


def uses_fabric(host: Host) -> bool:
    declared = host.expected["device_fabric"]
    return _is_cabled(host) if declared is None else bool(declared)


RULES = RuleSet(about=ports)


def _board(host: Host, chip: Chip) -> tuple[object, ...]:
    return (*host.product, chip["board_id"])


@RULES.for_fleet(
    "port-silent",
    "Run the query by hand, and read dmesg. If the chip has no such port, set npufleet_expect.device_fabric: false.",
    about=lambda host: host.generation and host.generation.fabric,
    reads=("npu.devices",),
    declared=("npufleet_expect.device_fabric",),
    cites=("npu",),
)
def _silent(hosts: Sequence[Host]) -> FleetOutcome:
    """Unknown: a port answers "not supported", although the inventory, its hccn.conf, its siblings or the same
    board in another host show that it should answer."""
    working = {
        _board(host, chip) for host in probed(hosts) for chip in host.chips.values() if chip["port"] or chip["ub"]
    }
    for host in probed(hosts):
        if host.generation and host.generation.fabric and host.expected["device_fabric"] is not False:
            yield from ((host, hit) for hit in _silent_ports(host, working))


def _silent_ports(host: Host, working: set[tuple[object, ...]]) -> Iterator[Hit]:
    refused = {entry["what"] for entry in host.npu["skipped"] if entry["area"] == "port"}
    for key, chip in host.chips.items():
        port = chip["port"]
        unread = port["unread"] if port else ()
        for name in unread:
            if f"port {key} {name}" not in refused:
                continue
            is_vital = name == "link" and (uses_fabric(host) or is_addressed(port or {}))
            has_answered = any(other.get(name) is not None for other in host.ports.values())
            if is_vital or has_answered:
                evidence = f"port {key}: the query of its {name} is not supported"
                yield Hit("A port does not answer a query that it should", evidence, UNKNOWN, devices=(key,))
        sign = not (port or chip["ub"]) and _sign_of_port(host, key, working)
        if sign:
            evidence = f"NPU {key} shows no port, but {sign}"
            hit = Hit("An NPU's port does not answer", evidence, UNKNOWN, devices=(key,), symptom_of=("probe-error",))
            yield replace(hit, awaits=((f"the ports of NPU {key}", 1),))


def _sign_of_port(host: Host, key: int, working: set[tuple[object, ...]]) -> str | None:
    stored = host.stored_ports if has_roce_ports(host) else {}
    signs = {
        "npufleet_expect.device_fabric is true": host.expected["device_fabric"] and links_of(host),
        f"{conf.PATH} has its address": is_addressed(stored.get(key, {})),
        "others of the host's NPUs do": links_of(host),
        "the same board does in another host": _board(host, host.chips[key]) in working,
    }
    return next((sign for sign, holds in signs.items() if holds), None)


@RULES.for_fleet(
    "link-down",
    "Check the optics, the cable and the switch port.",
    codes=("EI0006", "103900"),
    about=links_of,
    finds=NETWORK,
    reads=("npu.devices.port.link",),
)
def _link_down(hosts: Sequence[Host]) -> FleetOutcome:
    """An NPU's link is down. It fails where a link of the host is up or has been, where its ports have addresses
    and that holds for any like host, or where the cabling plan has the host. Elsewhere it warns.
    `npufleet_expect.device_fabric` overrides these signs."""
    cabled = {host.product for host in probed(hosts) if _is_cabled(host)}
    for host in probed(hosts):
        yield from ((host, hit) for hit in _down_links(host, host.product in cabled or host.peers_had_link))


def _has_addresses(host: Host) -> bool:
    """Returns whether a port has an address, live or in hccn.conf. UB links need none."""
    return (
        not host.ports
        or any(map(is_addressed, host.ports.values()))
        or any(map(is_addressed, host.stored_ports.values()))
    )


def _down_links(host: Host, peers_are_cabled: bool) -> Iterator[Hit]:
    declared, errors = host.expected["device_fabric"], host.errors("listing", "port")
    links = links_of(host)
    down = [link for link in links if link.facts["link"] == "DOWN"]
    devices = tuple(dict.fromkeys(link.physical_id for link in down))
    should_be_cabled = declared is None and (host.cabling or (peers_are_cabled and _has_addresses(host)))
    if declared and errors:
        yield unconfirmed("The state of the NPUs' links", errors)
    elif declared and not links:
        fix = "Correct npufleet_expect."
        yield Hit("The NPUs have no links of their own", "npufleet_expect.device_fabric is true", fix=fix)
    if down and (uses_fabric(host) or should_be_cabled):
        evidence = listed(link.name + why_down(host, link, links) for link in down)
        yield Hit("An NPU's link is down", evidence, devices=devices)
    elif down:
        fix = "Nothing, if jobs stay within the host. Otherwise cable it, and set npufleet_expect.device_fabric: true."
        evidence = listed(link.name for link in down)
        yield Hit("NPU links are down on a host that seems not to use them", evidence, WARN, fix, devices=devices)


@RULES.for_host(
    "link-address",
    "Declare the port's address, and run converge.",
    reads=("npu.devices.port.address",),
    fixed_by=("hccn",),
    declared=("npufleet_expect.device_fabric", "hccn_allow_partial"),
)
def _link_address(host: Host) -> Outcome:
    """A port has no address although others do, or although `npufleet_expect.device_fabric` is true."""
    known = {port_id: port for port_id, port in host.ports.items() if "address" not in port["unread"]}
    bare = tuple(port_id for port_id, port in known.items() if not is_addressed(port))
    if bare and (len(bare) < len(known) or host.expected["device_fabric"]):
        severity = FAIL if uses_fabric(host) and not host.settings["hccn_allow_partial"] else WARN
        yield Hit("An NPU's port has no address", f"physical ids {listed(bare)}", severity, devices=bare)


def _target(port: Port) -> object:
    return next(filter(None, (port.get(family.netdetect) for family in FAMILIES)), None)


@RULES.for_host(
    "link-health",
    "Check the switch's VLAN and gateway, or correct the port's netdetect.",
    codes=("EI0006",),
    finds=NETWORK,
    reads=("npu.devices.port.net_health",),
    fixed_by=("hccn",),
    examines=lambda host: ((key, "a netdetect address") for key, port in host.ports.items() if _target(port)),
)
def _link_health(host: Host) -> Outcome:
    """A port whose link is up cannot reach its netdetect address."""
    for port_id, port in host.ports.items():
        target = _target(port)
        if target and port["link"] == "UP" and port["net_health"] not in (None, *QUIET_NET_HEALTH):
            # The check restarts whenever its target is set, so this state passes by itself.
            severity = WARN if port["net_health"] == "Detect ip set" else FAIL
            evidence = f"port {port_id} to {target}: {port['net_health']}"
            yield Hit("A port cannot reach its netdetect address", evidence, severity, devices=(port_id,))
