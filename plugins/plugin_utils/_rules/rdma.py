"""Rules about the host's HCAs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress

from ...module_utils._facts.rdma import Hca, HcaPort
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .._transport import allow_list
from .._transport.state import read_state
from .engine import FAIL, NETWORK, OF_HCAS, WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, any_host, hcas, probed

RULES = RuleSet(about=hcas, reads=("rdma.devices",), finds=NETWORK)

# The link is up, but no subnet manager has configured the port.
_UNMANAGED = ("INIT", "ARMED")
# A card that is this many times slower than the host's fastest does not carry its jobs.
_SLOWER = 4


def _expected(host: Host) -> tuple[int, list[str]]:
    """Returns the number of working HCAs or the names that `npufleet_expect.hcas` gives."""
    entries = comma_list(host.expected["hcas"])
    return (int(entries[0]), []) if len(entries) == 1 and entries[0].isdecimal() else (0, entries)


def _required(host: Host) -> set[str]:
    """Returns the HCAs and ports that the inventory or an allow-list names."""
    required = set(_expected(host)[1])
    # transport-drift reports a list that cannot be worked out.
    with suppress(Refusal):
        written = read_state(host).allowed
        chosen = allow_list.choose(host, written)
        # A selector drops a port that has lost its rate or address, so the written list counts too.
        by_selector = isinstance(host.settings["transport_devices"], dict)
        for allowed in (chosen, written if by_selector or chosen is None else None):
            if allowed and allowed.origin != allow_list.EVERYTHING:
                required.update(allowed.entries)
    return required


def _ports(host: Host) -> Iterator[tuple[Hca, HcaPort, str, bool]]:
    required = _required(host) if host.hcas else set()
    for name, hca in host.hcas.items():
        for port in hca["ports"]:
            label = f"{name}:{port['number']}"
            yield hca, port, label, bool(required & {name, label})


def _is_up(port: HcaPort) -> bool:
    return port["state"] in ("ACTIVE", "ACTIVE_DEFER")


def _rate(hca: Hca) -> float:
    return max((port["rate_gbps"] or 0 for port in hca["ports"] if _is_up(port)), default=0)


def _is_for_management(host: Host, hca: Hca) -> bool:
    default = host.system["default_interface"]
    return hca["driver"] == "hns3" or any(default and netdev.get("master") == default for netdev in hca["netdevs"])


def is_incidental(host: Host, hca: Hca) -> bool:
    """Returns whether it is a management NIC that happens to do RDMA, on a host with NPUs or with faster HCAs."""
    if not _is_for_management(host, hca):
        return False
    others = [other for other in host.hcas.values() if not _is_for_management(host, other)]
    if not (host.has_npus or any(_rate(other) > _rate(hca) for other in others)):
        return False
    names = {hca["name"], *(f"{hca['name']}:{port['number']}" for port in hca["ports"])}
    return len(others) >= _expected(host)[0] and names.isdisjoint(_required(host))


def ports_for_jobs(host: Host) -> dict[str, HcaPort]:
    """Returns the ports that are up, and that the inventory and the allow-lists do not leave out."""
    ports = list(_ports(host))
    declared = any(required for *__, required in ports)
    return {
        label: port
        for hca, port, label, required in ports
        if _is_up(port) and (required or not (declared or hca["virtual_function"] or is_incidental(host, hca)))
    }


@RULES.for_host(
    "rdma-missing",
    "Check that the card is seated and its driver loaded, or correct npufleet_expect.",
    about=any_host,
    declared=("npufleet_expect.hcas",),
    cites=OF_HCAS,
)
def _missing(host: Host) -> Outcome:
    """An HCA of `npufleet_expect.hcas` is absent, or fewer than that number are up."""
    count, names = _expected(host)
    if host.expected["hcas"] is None:
        yield LeftOut("npufleet_expect.hcas is not set, so an HCA that left the PCI bus can go unnoticed")
    present = {*host.hcas, *(label for _hca, _port, label, _required in _ports(host))} if names else set()
    absent = [name for name in names if name not in present]
    if absent:
        yield Hit(
            "An expected HCA is absent", f"no {listed(absent)}; the host has {listed(host.hcas)}", devices=tuple(absent)
        )
    up = [name for name, hca in host.hcas.items() if not hca["virtual_function"] and any(map(_is_up, hca["ports"]))]
    if len(up) < count:
        yield Hit("Fewer HCAs are up than expected", f"{len(up)} of {count}: {listed(up)}")


def _card(hca: Hca) -> str:
    return (hca["bus_id"] or hca["name"]).rpartition(".")[0] or hca["name"]


def _working(host: Host) -> list[Hca]:
    return [hca for hca in host.hcas.values() if any(map(_is_up, hca["ports"]))]


def _model(hca: Hca) -> str:
    """Some drivers give no board id. The name then shows which cards of like hosts belong together."""
    return hca["board_id"] or hca["name"]


def _models_for_jobs(host: Host) -> set[str]:
    """Returns the models of the working cards, without those for management and those far slower than the rest."""
    fastest = max(map(_rate, host.hcas.values()), default=0)
    fast = (hca for hca in _working(host) if not 0 < _SLOWER * _rate(hca) <= fastest)
    return {_model(hca) for hca in fast if not is_incidental(host, hca)}


def _was_never_cabled(hca: Hca) -> bool:
    """A port that has a cable keeps polling when its switch is dead."""
    return all(
        port["physical_state"] == "Disabled" and not port["counters"].get("link_downed") for port in hca["ports"]
    )


@RULES.for_fleet(
    "rdma-port-down",
    "Check the cable and the switch port; on InfiniBand, also the subnet manager.",
    reads=("rdma.devices.ports.state",),
    cites=OF_HCAS,
)
def _port_down(hosts: Sequence[Host]) -> FleetOutcome:
    """A port is down that is expected, allow-listed, addressed or cabled, or whose whole card is down while a like
    card serves jobs in the fleet, or that leaves a host without NPUs with no port at all. Any other port, a card that
    has no cable on any host, and a bond's member warn."""
    in_use = {(host.npu["generation"], model) for host in probed(hosts) for model in _models_for_jobs(host)}
    uncabled: dict[Hashable, list[bool]] = defaultdict(list)
    for host in probed(hosts):
        for name, hca in host.hcas.items():
            uncabled[host.product, name, hca["board_id"]].append(_was_never_cabled(hca))
    spares = {place for place, found in uncabled.items() if len(found) > 1 and all(found)}
    for host in probed(hosts):
        needed = {
            name
            for name, hca in host.hcas.items()
            if (host.npu["generation"], _model(hca)) in in_use and (host.product, name, hca["board_id"]) not in spares
        }
        yield from ((host, hit) for hit in _down_ports(host, needed))


def _down_ports(host: Host, needed: set[str]) -> Iterator[Hit]:
    ports, cards = list(_ports(host)), set(map(_card, _working(host)))
    # Where the inventory names the ports, it has the last word.
    declared = bool(host.expected["hcas"]) or any(required for *__, required in ports)
    for hca, port, label, required in ports:
        if _is_up(port) or port["state"] is None or (hca["virtual_function"] and not required):
            continue
        # A spare port of a working card is common.
        missed = (hca["name"] in needed and _card(hca) not in cards) or not (cards or host.has_npus)
        evidence = f"{label} is {port['state']} ({port['physical_state']})"
        seems_used = port["best_gid"] or port["state"] in _UNMANAGED or missed
        if required or (seems_used and not declared and not is_incidental(host, hca)):
            yield Hit("An RDMA port that should be up is not", evidence, devices=(label,))
        else:
            fix = "Nothing, if it is a spare. Name the ports that matter in npufleet_expect.hcas or transport_devices."
            yield Hit("An RDMA port that seems unused is down", evidence, WARN, fix, devices=(label,), cites=())
    for name, hca in host.hcas.items():
        for netdev in hca["netdevs"]:
            members = netdev["bond"]["members"] if netdev["bond"] else {}
            down = [member for member, state in members.items() if state == "down"]
            if down:
                yield Hit(
                    "A bond runs without one of its members",
                    f"{name} ({netdev['name']}): {listed(down)}",
                    WARN,
                    devices=(name,),
                )


@RULES.for_host("rdma-gid", "Give the HCA's netdev an IP address, or leave the HCA out of transport_devices.")
def _gid(host: Host) -> Outcome:
    """An active RoCE port has no routable RoCE v2 GID. It warns where an allow-list leaves the port out, and for a
    management port that nothing names, on a host with NPUs or faster HCAs."""
    ports = list(_ports(host))
    declared = any(required for *__, required in ports)
    for hca, port, label, required in ports:
        is_roce = port["link_layer"] == "Ethernet" and hca["node_type"] != "RNIC"
        if is_roce and _is_up(port) and not port["best_gid"] and (required or not hca["virtual_function"]):
            gids = listed((f"{gid['address']} ({gid['type']})" for gid in port["gids"]), 4)
            evidence = f"{label} has only: {gids}"
            if is_incidental(host, hca):
                fix = "Nothing, unless a program opens every RDMA device. Then name the others in transport_devices."
                yield Hit("A management port has no usable GID", evidence, WARN, fix, devices=(label,))
            else:
                severity = FAIL if required or not declared else WARN
                yield Hit("A RoCE port has no usable GID", evidence, severity, devices=(label,))


@RULES.for_host("rdma-device-node", "Load the kernel module ib_uverbs, and run converge.", finds="")
def _device_node(host: Host) -> Outcome:
    """An active HCA has no `uverbs` node, so no job can open it. It warns unless it is expected or allow-listed."""
    for hca, port, label, required in _ports(host):
        if _is_up(port) and not hca["uverbs"] and (required or not hca["virtual_function"]):
            severity = FAIL if required or (_expected(host)[0] and not is_incidental(host, hca)) else WARN
            yield Hit("An HCA has no device node", f"{label} has none in /dev/infiniband", severity, devices=(label,))
