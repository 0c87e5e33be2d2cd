"""The host address by which HCCL's ranks know each other. The choice follows FindLocalHostIP in hcomm's sal.cc."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network
from typing import NamedTuple

from ...module_utils._facts.state import Interface
from .._fleet.host import Host
from .._fleet.text import listed
from .._transport.sockets import interfaces_named
from .._transport.state import effective_variable
from .engine import WARN, FleetOutcome, Hit
from .peers import odd_ones
from .unique import shared_values

_network = lru_cache(maxsize=4096)(IPv4Network)
_LOOPBACK: Interface = {"name": "lo", "mtu": None, "has_gateway": False}


class Choice(NamedTuple):
    host: Host
    interface: Interface
    # None for IPv6.
    subnet: str | None
    # The facts do not tell which of a subnet's several addresses is the interface's first.
    addresses: list[str]


def joins_others(host: Host) -> bool:
    return bool(host.generation and host.generation.fabric) and host.expected["device_fabric"] is not False


def _ipv4(host: Host, interfaces: list[Interface]) -> Iterator[Choice]:
    own = {text: IPv4Address(text) for text in host.system["addresses"]}
    subnets = {**host.system["subnets"], "lo": ["127.0.0.1/32"] if "127.0.0.1" in own else []}
    for interface in interfaces:
        for subnet in subnets.get(interface["name"], ()):
            yield Choice(host, interface, subnet, [text for text in own if own[text] in _network(subnet)])


def _ipv6(host: Host, interfaces: list[Interface]) -> Iterator[Choice]:
    own = host.system["state"]["ipv6_addresses"] or {}
    return (Choice(host, one, None, own[one["name"]]) for one in interfaces if one["name"] in own)


def choice_of(host: Host) -> Choice | None:
    interfaces = [*(host.system["state"]["addressed"] or ()), _LOOPBACK]
    families = [_ipv6, _ipv4] if effective_variable(host, "HCCL_SOCKET_FAMILY") == "AF_INET6" else [_ipv4, _ipv6]
    given = (effective_variable(host, "HCCL_IF_IP") or "").partition("%")[0].lower()
    if given:
        found = (one for family in families for one in family(host, interfaces) if given in one.addresses)
        return next((one._replace(addresses=[given]) for one in found), None)
    value = effective_variable(host, "HCCL_SOCKET_IFNAME")
    if value:
        interfaces = [one for one in interfaces if interfaces_named(value, [one["name"]])]
    elif len(interfaces) == 1 or host.system["default_interface"] not in (None, *host.system["subnets"]):
        # An address without a subnet, such as a /32, belongs to no known interface.
        return None
    else:
        interfaces.sort(key=lambda one: (one["name"].startswith("lo"), one["name"].startswith("docker"), one["name"]))
    return next((one for family in families for one in family(host, interfaces)), None)


def _cut_off(choices: list[Choice]) -> FleetOutcome:
    """Finds hosts without a route to the subnet of most peers. Where each has its own, policy routes may join them."""
    for usual, number in Counter(one.subnet for one in choices if one.subnet).most_common(1):
        for host, interface, subnet, __ in choices:
            if not subnet or interface["has_gateway"] or _network(subnet).overlaps(_network(usual)):
                continue
            is_routed = any(other["has_gateway"] for other in host.system["state"]["addressed"] or ())
            if 2 * number > len(choices) or not is_routed:
                evidence = f"{interface['name']} is in {subnet} and has no gateway, but peers are in {usual}"
                yield host, Hit("HCCL's host address has no route to the peers'", evidence, WARN)


def faults_among(choices: list[Choice]) -> FleetOutcome:
    named = [(one, one.interface["name"]) for one in choices]
    claims = ((None, listed(one.addresses), one.host, name) for one, name in named if one.addresses)
    yield from ((host, replace(hit, devices=())) for host, hit in shared_values(claims, "HCCL's host address"))
    families = ((None, one.host, name, "IPv4" if one.subnet else "IPv6") for one, name in named)
    yield from odd_ones(families, "The family of HCCL's host address", WARN, are_devices=False)
    yield from _cut_off(choices)
    sizes = ((one.subnet, one.host, name, one.interface["mtu"]) for one, name in named if one.subnet)
    for host, hit in odd_ones(sizes, "The MTU of HCCL's host interface", WARN, are_devices=False):
        yield host, replace(hit, symptom_of=("peer-mtu",))
