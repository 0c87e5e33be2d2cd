"""Where fabric tiers come from. Each provider sets the tiers and rails of the hosts that it can place."""

from __future__ import annotations

import fnmatch
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from glob import has_magic

from ...module_utils._topology.ibnetdiscover import Fabric
from ...module_utils._topology.probe import Neighbours
from .._fabric.ports import switch_of
from .._fleet.host import Host
from .._fleet.identity import Identity, short_name
from .._report.page_devices import lost_chips
from .graph import NPU_RAIL, Place
from .settings import HostTopology
from .tiers import climb, merge

# Jobs use the NPUs' own links, so these outvote any number of the host's.
_NPU_LINK = 100


@dataclass(frozen=True)
class Member:
    host: Host
    # The variables of the role topology. They are empty for a host that has left the play.
    settings: HostTopology
    seen: Neighbours
    identity: Identity
    place: Place


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def npu_rails(host: Host) -> dict[str, str]:
    switches = {} if host.failure else {f"{NPU_RAIL}{key}": switch_of(port) for key, port in host.ports.items()}
    return {rail: switch for rail, switch in switches.items() if switch}


def _interfaces(host: Host) -> list[str]:
    netdevs = [] if host.failure else [netdev for hca in host.hcas.values() for netdev in hca["netdevs"]]
    members = [name for netdev in netdevs if netdev["bond"] for name in netdev["bond"]["members"]]
    return [*(netdev["name"] for netdev in netdevs), *members]


def _host_rails(member: Member) -> dict[str, str]:
    patterns = member.settings.get("topology_interfaces") or _interfaces(member.host)
    return {name: switch for name, switch in member.seen["lldp"].items() if matches(name, patterns)}


def _dark_rails(member: Member) -> list[str]:
    host, patterns = member.host, member.settings.get("topology_interfaces") or ["*"]
    keys = [] if host.failure or not host.ports else [*host.ports, *lost_chips(host)]
    # An interface that is named outright counts also where no HCA has it.
    names = (name for name in (*_interfaces(host), *patterns) if matches(name, patterns) and not has_magic(name))
    return sorted({*(f"{NPU_RAIL}{key}" for key in keys), *names} - member.place.rails.keys())


def by_lldp(members: Sequence[Member]) -> None:
    links = {}
    for member in members:
        npus, others = npu_rails(member.host), _host_rails(member)
        member.place.rails = {**npus, **others}
        member.place.dark_rails = _dark_rails(member)
        weights = {switch: count * _NPU_LINK for switch, count in Counter(npus.values()).items()}
        links[member.host.name] = Counter(weights) + Counter(others.values())
    leaves = merge(links)
    for member in members:
        member.place.tiers = leaves.get(member.host.name, [])[:1]


def infiniband_ports(host: Host, patterns: Sequence[str]) -> list[str]:
    return [
        f"{name}:{port['number']}"
        for name, hca in ({} if host.failure else host.hcas).items()
        for port in hca["ports"]
        if matches(name, patterns) and (port["link_layer"], port["state"]) == ("InfiniBand", "ACTIVE")
    ]


def _ends(members: Sequence[Member], fabrics: Sequence[Fabric]) -> Iterator[tuple[Member | str, str, str]]:
    """Yields each HCA's owner, name and switch. The GUID tells the owner if it is known, and else the description."""
    by_guid = {
        hca["node_guid"].replace(":", ""): (member, name)
        for member in members
        for name, hca in ({} if member.host.failure else member.host.hcas).items()
        if hca["node_guid"]
    }
    by_name = {name.lower(): member for member in members for name in (*member.identity.names, member.host.name)}
    by_name = {**{short_name(name): member for name, member in by_name.items()}, **by_name}
    for guid, description, switch in sorted({tuple(end) for fabric in fabrics for end in fabric["ends"]}):
        words = description.split()
        if guid in by_guid:
            yield (*by_guid[guid], switch)
        elif len(words) == 2:
            yield by_name.get(words[0].lower(), words[0]), words[1], switch


def by_infiniband(members: Sequence[Member], fabrics: Sequence[Fabric], hcas: Sequence[str]) -> None:
    # Other hosts vote too, so that groups and their names do not depend on which hosts are ours.
    links: dict[str, Counter[str]] = defaultdict(Counter)
    for owner, hca, switch in _ends(members, fabrics):
        if isinstance(owner, str):
            if matches(hca, hcas):
                links[f"other {owner}"][switch] += 1
        elif matches(hca, owner.settings.get("topology_infiniband_hcas", hcas)):
            links[owner.host.name][switch] += 1
            owner.place.rails[hca] = switch
    leaves = merge(links)
    peers = {switch: own for fabric in fabrics for switch, own in fabric["switches"].items()}
    tiers = climb({member.host.name: leaves[member.host.name] for member in members if member.place.rails}, peers)
    for member in members:
        member.place.tiers = tiers.get(member.host.name, [])
        own, wanted = (
            () if member.host.failure else member.host.hcas,
            member.settings.get("topology_infiniband_hcas", hcas),
        )
        member.place.dark_rails = [name for name in own if matches(name, wanted) and name not in member.place.rails]
