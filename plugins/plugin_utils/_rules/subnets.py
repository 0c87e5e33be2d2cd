"""How the NPUs' ports are set, beside the ports that they talk to. These rules only warn."""

from __future__ import annotations

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Union

from ...module_utils._hccn.declared import network_of
from ...module_utils._hccn.settings import FAMILIES
from .._fleet.host import Host
from .engine import WARN, FleetOutcome, Hit, RuleSet, probed
from .links import uses_fabric
from .peers import NEWER_FACTS, Reading, odd_ones

RULES = RuleSet(
    about=uses_fabric,
    reads=(NEWER_FACTS, "npu.devices.port.address"),
    fixed_by=("hccn",),
    compares_peers=True,
    needs_peers=True,
)

_Network = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]
_CAUSES = ("hccn-drift", "hccn-file-live", "hccn-gateway", "fabric-ping")


class _Place(NamedTuple):
    host: Host
    key: int
    network: _Network
    # "none" without one, and None where it was not read.
    gateway: str | None


def _places(hosts: Sequence[Host]) -> Iterator[_Place]:
    for host in filter(uses_fabric, probed(hosts)):
        for key, port in host.ports.items():
            for family in FAMILIES:
                address, mask = port.get(family.address), port.get(family.mask)
                if address is not None and mask is not None:
                    gateway = None if family.gateway in port["unread"] else port.get(family.gateway) or "none"
                    yield _Place(host, key, network_of(address, str(mask)), gateway)


def _masks(places: list[_Place]) -> Iterator[Reading]:
    """Reads each port's netmask. Ports whose networks overlap are peers, since these are meant to be one."""
    known = {(place.host.fabric, place.network) for place in places}
    lengths, widest = sorted({network.prefixlen for __, network in known}), {}
    for fabric, network in known:
        around = ((fabric, network.supernet(new_prefix=length)) for length in lengths)
        widest[fabric, network] = next(filter(known.__contains__, around))
    return (
        (widest[host.fabric, network], host, f"port {key}", f"/{network.prefixlen}")
        for host, key, network, __ in places
    )


def _strays(places: list[_Place]) -> Iterator[tuple[Host, Hit]]:
    rails: dict[tuple[Hashable, int, int], Counter[_Network]] = defaultdict(Counter)
    for host, key, network, __ in places:
        rails[host.product, key, network.version][network] += 1
    usual = {rail: (*networks.most_common(1)[0], sum(networks.values())) for rail, networks in rails.items()}
    # Two hosts have no majority, but most of their rails show whether they are meant to share subnets.
    agreement: Counter[Hashable] = Counter()
    for rail, networks in rails.items():
        agreement[rail[0]] += 1 if len(networks) == 1 else -1
    for host, key, network, gateway in places:
        rail = (host.product, key, network.version)
        common, number, total = usual[rail]
        is_tie = len(rails[rail]) == total == 2 and agreement[host.product] > 0
        if is_tie:
            (common,) = set(rails[rail]) - {network}
        is_apart = rails[rail][network] == 1 and not network.overlaps(common)
        if gateway == "none" and is_apart and (is_tie or 2 * number > total):
            others = "its only peer is" if is_tie else f"{number} others are"
            evidence = f"port {key} is in {network}, but {others} in {common}"
            yield host, Hit("A port without a gateway is outside its rail's subnet", evidence, WARN, devices=(key,))


@RULES.for_fleet("peer-subnet", "Declare the port as its peers are, and run converge.", codes=("EI0006",))
def _subnet(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where the ports of one subnet differ in their netmask or gateway, and of a port without a gateway that is
    alone outside the subnet of its rail."""
    places = list(_places(hosts))
    gateways = (((host.fabric, network, key), host, f"port {key}", gateway) for host, key, network, gateway in places)
    for host, hit in (
        *odd_ones(_masks(places), "An NPU port's netmask", WARN),
        *odd_ones(gateways, "An NPU port's gateway", WARN),
        *_strays(places),
    ):
        yield host, replace(hit, symptom_of=_CAUSES)


@RULES.for_fleet("peer-qos", "Declare one `pfc` and one `dscp_to_tc` in hccn_defaults, and run converge.")
def _quality_of_service(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where the priorities with flow control, or the map from DSCP to traffic class, differ within a fabric."""
    priorities: list[Reading] = []
    maps: list[Reading] = []
    for host in filter(uses_fabric, probed(hosts)):
        for key, port in host.ports.items():
            if "pfc" not in port["unread"]:
                priorities.append((host.fabric, host, f"port {key}", port.get("pfc") or "none"))
            if "dscp_to_tc" not in port["unread"]:
                maps.append((host.fabric, host, f"port {key}", dict(sorted((port.get("dscp_to_tc") or {}).items()))))
    for readings, what in ((priorities, "An NPU port's flow control"), (maps, "An NPU port's DSCP map")):
        yield from ((host, replace(hit, symptom_of=_CAUSES[:2])) for host, hit in odd_ones(readings, what, WARN))
