"""Rules about the NPUs' addresses: in hccn.conf, on the ports, in the inventory and across the fleet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...module_utils._hccn import conf
from ...module_utils._hccn.settings import FAMILIES, NAMES, Name, live_values, satisfies, shown
from ...module_utils._host.errors import Refusal
from .._cdi.npu import has_foreign_hccn_conf
from .._fleet.host import Host
from .._fleet.text import listed
from .._hccn.plan import plan
from .._inventory import addresses_2023
from .drift import drift_of
from .engine import FAIL, WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, npus, ports, probed
from .links import uses_fabric

RULES = RuleSet(about=ports, reads=("npu.hccn_conf",), fixed_by=("hccn",))

_MEND = "Run converge with the ports declared, or with hccn_mend_file: true to write the live values into the file."
_OF_ROUTES = {name for family in FAMILIES for name in (family.address, family.mask, family.gateway)}


@RULES.for_host("hccn-generation", "Move the file aside, and run converge.", about=npus, fixed_by=())
def _other_generation(host: Host) -> Outcome:
    """Warns of addresses in `/etc/hccn.conf` on a generation without RoCE ports. The CDI spec leaves the file out."""
    if has_foreign_hccn_conf(host):
        evidence = f"{conf.PATH} has addresses of RoCE ports, which {host.npu['generation']} does not have"
        yield Hit("hccn.conf is left from another generation", evidence, WARN)


def _is_declared(host: Host) -> bool:
    settings = host.settings
    return any(map(settings.get, ("hccn_ports", "hccn_rails", "hccn_mend_file", "deployer")))


def _severity(host: Host) -> str:
    """Servers that work alone often keep addresses that no job uses."""
    return FAIL if uses_fabric(host) or host.errors("listing", "port") or _is_declared(host) else WARN


@RULES.for_host("hccn-syntax", f"Correct the line. {_MEND}", warns_of_lesser=True)
def _syntax(host: Host) -> Outcome:
    """hccn_tool would misread or ignore a line of `/etc/hccn.conf`. What does no harm yet warns, as
    on a host that neither uses its links nor declares its ports."""
    file = host.npu["hccn_conf"]
    if not host.generation or not host.generation.fabric:
        return
    if file["defect"]:
        fix = "Replace it with an empty file, and run converge. Docker makes a directory when it mounts an absent file."
        yield Hit("hccn_tool cannot read hccn.conf", file["defect"], _severity(host), fix)
    for flaw in conf.flaws(file["text"] or ""):
        message = "hccn_tool misreads hccn.conf" if flaw.misread else "hccn.conf has a line that may mislead hccn_tool"
        yield Hit(message, f"{conf.PATH} line {flaw.line} {flaw.cause}", _severity(host) if flaw.misread else WARN)


@RULES.for_host(
    "hccn-interrupted", "Run converge, which restores the keys and completes the change.", remedy="converge"
)
def _interrupted(host: Host) -> Outcome:
    """A change of the ports was cut short."""
    if host.npu["hccn_conf"]["interrupted"]:
        yield Hit("A change of the device network was cut short", f"{conf.PENDING_PATH} exists")


@RULES.for_host(
    "hccn-file-live", _MEND, remedy="restore", codes=("503900",), reads=("npu.hccn_conf", "npu.devices.port.address")
)
def _file_against_live(host: Host) -> Outcome:
    """`/etc/hccn.conf` and a live port disagree. A host without the file passes. Unless the ports are declared, it
    warns on a host that does not use its links, and of any key but an address, netmask or gateway."""
    if host.npu["hccn_conf"]["text"] is None or host.generation is None:
        return
    # What the port would lose at boot if the file lacks it.
    needed: set[Name] = {family.address for family in FAMILIES}
    if host.generation.ports_per_gateway == 1:
        needed |= {family.gateway for family in FAMILIES}
    for port_id, port in host.ports.items():
        stored, live = host.stored_ports.get(port_id, {}), live_values(port)
        if stored.get("dhcp"):
            continue
        for name in filter(live.__contains__, NAMES):
            if name in stored:
                differs = not satisfies(name, live[name], stored[name])
            else:
                differs = name in needed and live[name] is not None
            if differs:
                evidence = f"port {port_id} {name}: {shown(stored.get(name))} in the file, {shown(live[name])} live"
                severity = _severity(host) if name in _OF_ROUTES or _is_declared(host) else WARN
                yield Hit("hccn.conf disagrees with the live port", evidence, severity, devices=(port_id,))


@RULES.for_host(
    "hccn-gateway",
    "Declare a gateway within the port's subnet, and run converge.",
    reads=("npu.hccn_conf", "npu.devices.port.address"),
)
def _gateway(host: Host) -> Outcome:
    """A port's gateway, in the file or live, lies outside its subnet. It warns on a host that neither uses its links
    nor declares its ports."""
    for port_id, port in host.ports.items():
        for place, values in ((conf.PATH, host.stored_ports.get(port_id, {})), ("live", live_values(port))):
            for family in FAMILIES:
                gateway = values.get(family.gateway)
                is_stray = gateway and not gateway.startswith("fe80:") and not family.reaches(values, gateway)
                interface = family.interface(values) if is_stray else None
                if interface:
                    evidence = f"port {port_id} ({place}): {gateway} is not in {interface.network}"
                    yield Hit("A gateway is outside its port's subnet", evidence, _severity(host), devices=(port_id,))


@RULES.for_fleet(
    "hccn-duplicate-address",
    "Give each port its own address, and run converge.",
    codes=("EI0006",),
    needs_peers=True,
    reads=("npu.hccn_conf", "npu.devices.port.address"),
)
def _duplicate_address(hosts: Sequence[Host]) -> FleetOutcome:
    """Two ports anywhere in the fleet have one address, now or after the next boot. It warns where they are on
    different hosts, none of which uses its links."""
    owners: dict[str, list[tuple[Host, int]]] = defaultdict(list)
    for host in probed(hosts):
        for port_id, port in host.ports.items():
            stored = host.stored_ports.get(port_id, {})
            found = {values.get(family.address) for values in (port, stored) for family in FAMILIES}
            for address in sorted(map(str, filter(None, found))):
                owners[address].append((host, port_id))
    linked = {host.name for host in probed(hosts) if uses_fabric(host) or host.errors("port")}
    for address, places in owners.items():
        if len(places) > 1:
            where = listed((f"{host.name} port {port_id}" for host, port_id in places), 4, " and ")
            holders = {host.name: host for host, __ in places}
            # Servers that work alone often keep the addresses of one image.
            severity = FAIL if len(holders) < len(places) or not linked.isdisjoint(holders) else WARN
            rivals = tuple(holders)
            for host in holders.values():
                own = tuple(port_id for other, port_id in places[:64] if other is host)
                evidence = f"{address} is on {where}"
                yield host, Hit("An NPU address is used twice", evidence, severity, devices=own, rivals=rivals)


@RULES.for_host(
    "hccn-drift",
    "Run converge.",
    remedy="converge",
    reads=("npu.hccn_conf", "npu.devices.port.address"),
    declared=(
        *("hccn_ports", "hccn_defaults", "hccn_rails", "hccn_host_index", "hccn_index_rule"),
        *("hccn_allow_partial", "deployer"),
    ),
)
def _drift(host: Host) -> Outcome:
    """A port differs from what the inventory declares, or the declaration cannot be applied."""
    found = plan(host, findings_only=True)
    if host.ports and not (found.declared.wanted or found.declared.problems):
        yield LeftOut("the inventory declares no port")
    yield from drift_of(found)


@RULES.for_host(
    "hccn-old-inventory",
    "Give each port's address in deviceip, and run converge. Or remove ip and detectip.",
    reads=("npu.devices.port.address",),
    fixed_by=(),
)
def _old_inventory(host: Host) -> Outcome:
    """Warns where a port lacks the address that `ip` gives it in an ascend-deployer inventory of 2023."""
    variables = host.settings["old_deployer"]
    # With `view`, the deployer itself ignores the addresses.
    if not variables or variables.get("action") == "view" or host.errors("listing", "pci", "port"):
        return
    try:
        wanted = addresses_2023.addresses(variables, len(host.ports))
    except Refusal as error:
        yield Hit("Variables of ascend-deployer are not used", str(error), WARN)
        return
    yield LeftOut("ip is only compared, and its netmask and detectip are not; converge applies deviceip", in_part=True)
    for (key, port), address in zip(host.ports.items(), wanted):
        if address not in (port["address"], port.get("ipv6_address")):
            evidence = f"port {key} address: {shown(port['address'])}, not {address}"
            yield Hit("A port differs from ip, which converge does not apply", evidence, WARN, devices=(key,))
