"""Rules about HCA ports that are up, and may still not reach their peers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from .._fleet.host import Host
from .._fleet.text import counted, listed
from .._transport.state import effective_variable
from .engine import WARN, FleetOutcome, Hit, RuleSet, hcas, probed
from .peers import Reading, odd_ones
from .rdma import ports_for_jobs

RULES = RuleSet(about=hcas)

_FULL_MEMBER = 0x8000


def _partition_hit(host: Host, label: str, keys: dict[str, int]) -> Hit | None:
    pinned = effective_variable(host, "NCCL_IB_PKEY")
    slot = str(int(pinned)) if pinned and pinned.isdecimal() and len(pinned) < 6 else "0"
    if keys.get(slot, 0) & _FULL_MEMBER:
        return None
    full = [other for other, key in keys.items() if key & _FULL_MEMBER]
    found = f"{keys[slot]:#06x}, a limited member" if slot in keys else "no key"
    others = listed(f"{keys[other]:#06x} in slot {other}" for other in full)
    evidence = f"{label}: slot {slot}{' (NCCL_IB_PKEY)' if pinned else ''} has {found}; full memberships: {others}"
    return Hit("Jobs would use a partition in which the port reaches no peer", evidence, WARN, devices=(label,))


@RULES.for_fleet(
    "rdma-partition",
    "Have the subnet manager put the site's partition in slot 0 of every port, or set NCCL_IB_PKEY to its slot.",
    about=lambda host: any(port["link_layer"] == "InfiniBand" for hca in host.hcas.values() for port in hca["ports"]),
    reads=("rdma.devices.ports.pkeys",),
    needs_peers=True,
)
def _partition(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of an InfiniBand port that is no full member of the partition that jobs use, which is the one in slot 0 or
    in the slot of `NCCL_IB_PKEY`, and of a port whose partitions differ from its peers'."""
    readings: list[Reading] = []
    for host in probed(hosts):
        for label, port in ports_for_jobs(host).items():
            if port["link_layer"] != "InfiniBand" or port["pkeys"] is None:
                continue
            hit = _partition_hit(host, label, port["pkeys"])
            if hit:
                yield host, hit
            else:
                table = ", ".join(f"{key:#06x}" for key in port["pkeys"].values())
                readings.append(((host.product, label), host, label, table))
    yield from odd_ones(readings, "An InfiniBand port's list of partitions", WARN)


@RULES.for_fleet(
    "rdma-rails",
    "Swap the cables and addresses of these ports, or rename the HCAs, so that each name is on one rail everywhere.",
    about=lambda host: any(port["best_gid"] for hca in host.hcas.values() for port in hca["ports"]),
    reads=("rdma.devices.ports.subnets",),
    needs_peers=True,
)
def _rails(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of a RoCE port in a subnet that like hosts have on another of the same HCAs. Jobs pair HCAs by their order,
    so they work only if the rails are routed to each other."""
    members: dict[tuple[Hashable, str], list[tuple[Host, frozenset[str], set[str]]]] = defaultdict(list)
    for host in probed(hosts):
        ports, by_subnet = ports_for_jobs(host), defaultdict(set)
        for label, port in ports.items():
            for subnet in port["subnets"]:
                by_subnet[subnet].add(label)
        for subnet, labels in by_subnet.items():
            members[host.product, subnet].append((host, frozenset(labels), set(ports)))
    for (__, subnet), found in members.items():
        counts = Counter(member[1] for member in found)
        for host, own, all_own in found:
            rivals = (other for other, count in counts.most_common(3) if count >= counts[own])
            usual = next((other for other in rivals if other.isdisjoint(own) and other <= all_own), None)
            if usual:
                theirs = f"{counted(counts[usual], 'peer')} on {listed(sorted(usual))}"
                evidence = f"{subnet} is on {listed(sorted(own))} here, and for {theirs}"
                yield host, Hit("An HCA is on another rail than its peers", evidence, WARN, devices=tuple(sorted(own)))
