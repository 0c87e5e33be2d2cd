"""Turns a port as users declare it into settings, and checks it. The module and the controller share this."""

from __future__ import annotations

import ipaddress
import itertools
from collections import Counter
from functools import lru_cache
from typing import Iterator

from .._facts.npu import Chip
from .._facts.typed import Untyped
from .._npu.generations import ROCE, Generation
from . import settings
from .settings import FAMILIES, IPV4, IPV6, Family, Name, PortValues, parsed_address

# An item of the module's option `ports`, with the keys of PORT_OPTIONS.
DeclaredPort = Untyped
PORT_OPTIONS = {
    "physical_id": {"type": "int", "required": True},
    "address": {"type": "str"},
    "gateway": {"type": "str"},
    "netdetect": {"type": "str"},
    "ipv6_address": {"type": "str"},
    "ipv6_gateway": {"type": "str"},
    "ipv6_netdetect": {"type": "str"},
    "mtu": {"type": "int"},
    "tls": {"type": "bool"},
    "pfc": {"type": "list", "elements": "int"},
    "dscp_to_tc": {"type": "dict"},
    "policy_routes": {"type": "bool"},
    "routed_networks": {"type": "list", "elements": "str"},
    "subnet_route": {"type": "bool"},
}


def to_settings(declared: DeclaredPort, generation: Generation | None) -> PortValues:
    """Returns the port's settings. Raises ValueError for the first thing that is wrong."""
    given = {name: value for name, value in declared.items() if value is not None and value != ""}
    wanted: PortValues = {}
    for family in FAMILIES:
        wanted.update(_addresses(given, family))
    if "mtu" in given:
        wanted["mtu"] = _decode("mtu", str(given["mtu"]))
        if IPV6.address in wanted and wanted["mtu"] < settings.MIN_IPV6_MTU:
            raise ValueError(f"mtu {wanted['mtu']} is below {settings.MIN_IPV6_MTU}, which IPv6 needs")
    if "tls" in given:
        wanted["tls"] = given["tls"]
    if "pfc" in given:
        if not set(given["pfc"]) <= set(range(8)):
            raise ValueError(f"pfc {given['pfc']} is not a list of priorities from 0 to 7")
        if len(given["pfc"]) == 8 and set(given["pfc"]) <= {0, 1}:
            raise ValueError("pfc looks like a bitmap; list the priorities that are on, as in [4]")
        wanted["pfc"] = sorted(set(given["pfc"]))
    if given.get("dscp_to_tc"):
        pairs = ",".join(f"{dscp}:{traffic_class}" for dscp, traffic_class in given["dscp_to_tc"].items())
        wanted["dscp_to_tc"] = _decode("dscp_to_tc", pairs)
    if IPV4.address in wanted and given.get("policy_routes", generation is not None and generation.policy_routes):
        wanted.update(_policy(given, wanted))
    return wanted


def _decode(name: Name, text: str) -> object:
    try:
        return settings.BY_NAME[name].decode(text.strip())
    except ValueError as error:
        raise ValueError(f"{name} {text!r} {error}") from None


def network_of(address: str, mask: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    """Returns the address's network. The ports of one subnet share one cached object."""
    own = parsed_address(address)
    bits = settings.subnet(f"{'::' if own.version == 6 else '0.0.0.0'}/{mask}").netmask
    return _network_at(type(own)(int(own) & int(bits)).packed, mask)


@lru_cache(maxsize=1024)
def _network_at(first: bytes, mask: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    return settings.subnet(f"{ipaddress.ip_address(first)}/{mask}")


def _addresses(given: DeclaredPort, family: Family) -> PortValues:
    wanted: PortValues = {}
    for name in (family.address, family.gateway, family.netdetect):
        if name in given:
            text = given[name].partition("/")[0] if name == family.address else given[name]
            if (":" in text) != (family.version == 6):
                raise ValueError(
                    f"{name} {text!r} is not IPv{family.version}: the families are mixed or it is mistyped"
                )
            wanted[name] = _decode(name, text)
    if family.address not in wanted:
        if family.gateway in wanted:
            raise ValueError(f"{family.gateway} needs {family.address}")
        return wanted

    try:
        network = network_of(wanted[family.address], given[family.address].split("/", 1)[1].strip())
    except (IndexError, ValueError):
        raise ValueError(f"{family.address} {given[family.address]!r} needs a valid /PREFIX or /NETMASK") from None
    wanted[family.mask] = str(network.netmask) if family is IPV4 else network.prefixlen
    for name in filter(wanted.__contains__, (family.address, family.gateway)):
        address = parsed_address(wanted[name])
        if address not in network:
            raise ValueError(f"{name} {address} is outside the subnet {network}")
        if address.is_loopback or address.is_multicast or address.is_unspecified or address.is_reserved:
            raise ValueError(f"{name} {address} is in a reserved range")
        if (
            family is IPV4
            and network.prefixlen < 31
            and address in (network.network_address, network.broadcast_address)
        ):
            raise ValueError(f"{name} {address} is the network or broadcast address of {network}")
    if wanted.get(family.gateway) == wanted[family.address]:
        raise ValueError(f"{family.address} {wanted[family.address]} is also the gateway")
    return wanted


def _policy(given: DeclaredPort, wanted: PortValues) -> PortValues:
    routes = set()
    if given.get("subnet_route", True):
        routes.add(f"{network_of(wanted['address'], wanted['netmask'])} via {wanted['address']}")
    if "gateway" in wanted:
        try:
            for network in given.get("routed_networks", ["0.0.0.0/0"]):
                routes.add(f"{ipaddress.IPv4Network(network)} via {wanted['gateway']}")
        except ValueError as error:
            raise ValueError(f"routed_networks: {error}") from None
    return {
        "policy_sources": [wanted["address"]],
        "policy_routes": sorted(routes),
        "keeps_routes": "routed_networks" not in given,
    }


def ports_to_settings(
    ports: list[DeclaredPort], generation: Generation | None
) -> tuple[dict[int, PortValues], list[str]]:
    """Returns the settings by physical id, and the problems of the declaration itself."""
    wanted: dict[int, PortValues] = {}
    counts = Counter(port["physical_id"] for port in ports)
    problems = [f"port {port_id} is declared {count} times" for port_id, count in counts.items() if count > 1]
    for port in ports:
        try:
            wanted[port["physical_id"]] = to_settings(port, generation)
        except ValueError as error:
            problems.append(f"port {port['physical_id']}: {error}")
    return wanted, problems


def no_port_reason(generation: Generation | None, name: str) -> str | None:
    if generation is None:
        return "the host has no NPUs" if name == "none" else "the generation of the host's NPUs is unknown"
    if generation.fabric is None:
        return f"{name} chips have no network port of their own"
    if generation.fabric != ROCE:
        return f"{name} chips have UB ports and no RoCE port; their RoCE traffic uses the host's NICs"
    return None


def hardware_problems(wanted: dict[int, PortValues], generation: Generation, chips: list[Chip]) -> Iterator[str]:
    """Yields why this host's chips cannot take the settings."""
    by_id = {chip["physical_id"]: chip for chip in chips}
    yield from _gateway_rivals(wanted, generation.ports_per_gateway)
    for port_id, values in sorted(wanted.items()):
        chip = by_id.get(port_id)
        if chip is None:
            yield f"port {port_id}: no chip has this physical id; the host has {', '.join(map(str, by_id)) or 'none'}"
            continue
        if chip["port"] is None:
            yield f"port {port_id}: hccn_tool shows no RoCE port on this {chip['name']}; PCIe cards have none"
            continue
        if not generation.ipv6 and any(name.startswith("ipv6") for name in values):
            yield f"port {port_id}: {generation.name} ports have no IPv6"
        if len(values.get("pfc", ())) > generation.max_pfc_priorities:
            yield f"port {port_id}: {generation.name} ports take at most {generation.max_pfc_priorities} pfc priorities"
        address = values.get("address")
        in_pod = chip["super_pod"] and chip["super_pod"]["member"]
        # An address that is already live has been accepted by the tool, which knows the product best.
        if address is None or address == chip["port"]["address"]:
            continue
        for network in (*generation.reserved_networks, *(generation.reserved_in_super_pod if in_pod else ())):
            if ipaddress.ip_address(address) in ipaddress.ip_network(network):
                yield f"port {port_id}: address {address} is in {network}, which {generation.name} reserves"


def _gateway_rivals(wanted: dict[int, PortValues], group_size: int) -> Iterator[str]:
    """Yields a problem for ports that share a default route, and would take it from each other at every run."""
    routed = [(port_id, values) for port_id, values in sorted(wanted.items()) if "gateway" in values]
    for (one, first), (other, second) in itertools.combinations(routed, 2):
        is_shared = one // group_size == other // group_size
        if is_shared and first["gateway"] != second["gateway"] and IPV4.reaches(first, second["gateway"]):
            yield f"ports {one} and {other} share a default route, so in one subnet they need the same gateway"
