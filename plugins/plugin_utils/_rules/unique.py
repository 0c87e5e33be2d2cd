"""What each host should have for itself. Networks that never meet may share any of it, so these rules only warn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Tuple

from .._fleet.host import Host
from .._fleet.text import listed
from .engine import WARN, FleetOutcome, Hit, RuleSet, hcas, npus, probed
from .peers import NEWER_FACTS

RULES = RuleSet(reads=(NEWER_FACTS,), needs_peers=True)

# Within what the value must be unique, the value, its host, and the part that has it.
_Claim = Tuple[Hashable, object, Host, object]


def shared_values(claims: Iterable[_Claim], what: str, may_be_local: bool = False) -> Iterator[tuple[Host, Hit]]:
    """Warns of each value that several hosts claim. The parts of one host may share one, as a bond's members do.

    With `may_be_local`, a value that more than two hosts have is taken to be local to each server."""
    owners: dict[tuple[Hashable, object], list[tuple[Host, object]]] = defaultdict(list)
    for scope, value, host, part in claims:
        owners[scope, value].append((host, part))
    for (__, value), places in owners.items():
        holders = {host.name: (host, part) for host, part in places}
        if len(holders) == 2 or (len(holders) > 2 and not may_be_local):
            where = listed(
                (name if part is None else f"{name} ({part})" for name, (__, part) in holders.items()), 4, " and "
            )
            rivals = tuple(holders)
            for host, part in holders.values():
                devices = () if part is None else (part,)
                yield host, Hit(f"{what} is used twice", f"{value} is on {where}", WARN, devices=devices, rivals=rivals)


@RULES.for_fleet("unique-hostname", "Give each host its own name, or list the host only once in the inventory.")
def _hostname(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of hosts with one hostname, which schedulers and communication libraries may take for one host."""
    names = ((host, host.system["hostname"]) for host in probed(hosts))
    return shared_values(((None, name.lower(), host, None) for host, name in names if name), "A hostname")


@RULES.for_fleet(
    "unique-hca",
    "Give each HCA its own address. A GUID is set with the card's firmware tools.",
    about=hcas,
    reads=(NEWER_FACTS, "rdma.devices"),
)
def _hca(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of RoCE ports with one address, and of InfiniBand cards with one GUID, on different hosts of a fabric."""
    addresses: list[_Claim] = []
    guids: list[_Claim] = []
    for host in probed(hosts):
        for name, hca in host.hcas.items():
            for port in hca["ports"]:
                if port["link_layer"] != "InfiniBand":
                    routable = {
                        gid["address"] for gid in port["gids"] if not gid["address"].startswith(("fe80:", "169.254."))
                    }
                    addresses += ((host.expected["fabric"], address, host, name) for address in sorted(routable))
                # A virtual function has zeros until it is given a GUID.
                elif (hca["node_guid"] or "").strip("0:"):
                    guids.append((host.expected["fabric"], hca["node_guid"], host, name))
    yield from shared_values(addresses, "An HCA's address")
    # One value on every card is an emulator's placeholder.
    if len({claim[1] for claim in guids}) > 1:
        yield from shared_values(guids, "An HCA's GUID")


@RULES.for_fleet(
    "unique-in-pod",
    "Give each server its own place in the super pod, and each UB interface its own address.",
    about=npus,
    reads=(NEWER_FACTS, "npu.devices"),
)
def _in_pod(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of hosts in one super pod that share a server index, an EID or the address of a UB interface."""
    indexes: list[_Claim] = []
    eids: list[_Claim] = []
    addresses: list[_Claim] = []
    for host in probed(hosts):
        for key, chip in host.chips.items():
            pod, ub = chip["super_pod"], chip["ub"]
            if pod and pod["member"]:
                scope = (host.fabric, pod["id"])
                if "server_index" in pod:
                    indexes.append((scope, pod["server_index"], host, None))
                eids += ((scope, eid, host, key) for eid in (ub["eids"] if ub else ()) if eid.strip("0"))
                # The other interfaces are internal, and alike on every chip.
                bonds = (interface for interface in (ub["interfaces"] if ub else ()) if "bond" in interface["name"])
                own = (address for interface in bonds for address in interface["addresses"])
                addresses += ((scope, address, host, key) for address in own if address.strip("0.:"))
    yield from (
        (host, replace(hit, symptom_of=("peer-sdid",))) for host, hit in shared_values(indexes, "A server index")
    )
    yield from shared_values(eids, "An EID", may_be_local=True)
    yield from shared_values(addresses, "A UB interface's address")
