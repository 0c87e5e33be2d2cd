"""Comparisons among hosts that can work together."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Tuple

from ...module_utils._facts.rdma import Hca, HcaPort
from ...module_utils._hccn.settings import FAMILIES, shown
from .._fleet.host import Host
from .._fleet.text import listed
from .engine import FAIL, UNKNOWN, UNREAD, WARN, FleetOutcome, Hit, RuleSet, npus, ports, probed
from .links import uses_fabric
from .rdma import is_incidental

RULES = RuleSet(about=npus, compares_peers=True, needs_peers=True)

# A group of peers, a host, the part of it that was read, and the value.
Reading = Tuple[Hashable, Host, str, object]
# A newer rule on older facts reads this too, so that a snapshot of 0.1.0 keeps the findings that it had.
NEWER_FACTS = "system.machine"


def odd_ones(
    readings: Iterable[Reading], what: str, severity: str, are_devices: bool = True, needs_majority: bool = False
) -> Iterator[tuple[Host, Hit]]:
    """Yields a hit for each group's minority. Without a majority it names all, or with `needs_majority` none."""
    groups = defaultdict(list)
    for group, host, part, value in readings:
        if value is not None:
            groups[group].append((host, part, value))
    for read in groups.values():
        if all(one[2] == read[0][2] for one in read):
            continue
        members = [(host, part, shown(value)) for host, part, value in read]
        counts = Counter(value for *__, value in members).most_common()
        usual, number = counts[0]
        has_majority = 2 * number > len(members)
        if len(counts) == 1 or (needs_majority and not has_majority):
            continue
        split = listed((f"{count} have {value}" for value, count in counts), 4)
        odd = defaultdict(list)
        for host, part, value in members:
            if value != usual or not has_majority:
                odd[host.name, value].append((host, part))
        for (__, value), found in odd.items():
            parts = [part for __, part in found]
            if has_majority:
                message, evidence = "from the peers'", f"{value}, but {number} others have {usual}"
            else:
                message, evidence = "among peers, and there is no majority", f"{value}; {split}"
            devices = tuple(part.rpartition(" ")[2] for part in parts if are_devices)
            yield (
                found[0][0],
                Hit(f"{what} differs {message}", f"{listed(parts)}: {evidence}", severity, devices=devices),
            )


def _fabric_ports(hosts: Sequence[Host], name: str) -> Iterator[Reading]:
    for host in filter(uses_fabric, probed(hosts)):
        yield from ((host.product, host, f"port {key}", port.get(name)) for key, port in host.ports.items())


@RULES.for_fleet(
    "peer-tls",
    "Declare one `tls` value in hccn_defaults, and run converge.",
    codes=("EI0016", "EI0006", "561000"),
    about=uses_fabric,
    reads=("npu.devices.port.tls", "npu.devices.ub.tls"),
)
def _tls(hosts: Sequence[Host]) -> FleetOutcome:
    """The TLS switch differs among the ports of one fabric. Where it was not read, the host is unknown if a peer has
    TLS on, and gets a warning if its peers have it off."""
    readings = [(host.fabric, host, part, value) for __, host, part, value in _fabric_ports(hosts, "tls")]
    for host in filter(uses_fabric, probed(hosts)):
        readings += (
            (host.fabric, host, f"NPU {key}", chip["ub"]["tls"]) for key, chip in host.chips.items() if chip["ub"]
        )
    yield from odd_ones(readings, "The TLS switch", FAIL)
    known: dict[Hashable, set[str]] = defaultdict(set)
    for group, host, _part, value in readings:
        known[group, value].add(host.name)
    where = {state: listed(sorted(names), 4) for state, names in known.items()}
    fix = "Run the gate as root, or with probe_query_tls: true. A chip without a certificate does not tell its switch."
    unread = {host.name: host for _group, host, _part, value in readings if value is None}
    for host in unread.values():
        why = next((gap["why"] for gap in host.npu["skipped"] if gap["area"] == "tls"), "the query failed")
        if (host.fabric, True) in where:
            evidence = f"it is on at {where[host.fabric, True]}, and here {why}"
            yield host, Hit("TLS is on elsewhere, and was not read here", evidence, UNKNOWN, fix)
        elif (host.fabric, False) in where and "machine" in host.system:
            evidence = f"it is off at {where[host.fabric, False]}, and here {why}"
            yield host, Hit("TLS is off elsewhere, and was not read here", evidence, WARN, fix, symptom_of=UNREAD)


@RULES.for_fleet(
    "peer-family",
    "Give every port an address of one family, and run converge.",
    codes=("EI0001",),
    about=ports,
    reads=("npu.devices.port.address",),
)
def _family(hosts: Sequence[Host]) -> FleetOutcome:
    """Some ports of one fabric have only IPv4, and others only IPv6."""
    readings: list[Reading] = []
    for host in filter(uses_fabric, probed(hosts)):
        for key, port in host.ports.items():
            versions = [f"IPv{family.version}" for family in FAMILIES if port.get(family.address)]
            readings.append((host.fabric, host, f"port {key}", versions[0] if len(versions) == 1 else None))
    return odd_ones(readings, "The address family", FAIL)


@RULES.for_fleet(
    "peer-sdid", "Give each server of the super pod its own server index.", codes=("EI0014",), reads=("npu.devices",)
)
def _sdid(hosts: Sequence[Host]) -> FleetOutcome:
    """Two chips of one super pod have the same SDID."""
    owners = defaultdict(list)
    for host in probed(hosts):
        for key, chip in host.chips.items():
            pod = chip["super_pod"]
            if pod and pod["member"] and "sdid" in pod:
                owners[host.fabric, pod["id"], pod["sdid"]].append((host, key))
    for (__, pod_id, sdid), chips in owners.items():
        if len(chips) == 1:
            continue
        where = listed((f"{host.name} NPU {key}" for host, key in chips), 4, " and ")
        rivals = tuple(host.name for host, __ in chips)
        for host, _key in chips:
            evidence = f"pod {pod_id}: {sdid} is on {where}"
            yield host, Hit("An SDID is used twice within a super pod", evidence, rivals=rivals)


@RULES.for_fleet(
    "peer-version",
    "Finish the upgrade, or keep these hosts out of the others' jobs.",
    reads=("npu.devices.firmware_version",),
)
def _versions(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where the loaded driver differs within a generation, or the firmware within a product."""
    with_npus = [host for host in probed(hosts) if host.generation]
    drivers = ((host.fabric, host, "driver", host.npu["driver_version"]) for host in with_npus)
    yield from odd_ones(drivers, "The driver version", WARN, are_devices=False)
    chips = (
        (host.product, host, f"NPU {key}", chip["firmware_version"])
        for host in with_npus
        for key, chip in host.chips.items()
    )
    yield from odd_ones(chips, "The firmware version", WARN)


def _has_rates(host: Host) -> bool:
    return bool(host.ports or host.hcas)


def _active_hcas(hosts: Sequence[Host], value: Callable[[Hca, HcaPort], object]) -> Iterator[Reading]:
    """Reads each active port. Its peers are in the same place of like hosts, as storage and compute cards differ."""
    for host in probed(hosts):
        for name, hca in host.hcas.items():
            for port in hca["ports"]:
                if port["state"] == "ACTIVE" and not is_incidental(host, hca):
                    group = (host.product, name, port["number"], hca["board_id"], port["link_layer"])
                    yield group, host, f"{name}:{port['number']}", value(hca, port)


def _mtu_in_use(hca: Hca, port: HcaPort) -> int | None:
    """Returns the MTU of the netdev that has the port's address. On a VLAN it may be below its parent's."""
    mtus = {netdev["name"]: netdev["mtu"] for netdev in hca["netdevs"]}
    chosen = port["best_gid"]["netdev"] if port["best_gid"] else None
    return mtus.get(chosen or next(iter(mtus), ""))


@RULES.for_fleet(
    "peer-mtu",
    "Set one MTU on every port of the fabric.",
    codes=("EI0006",),
    about=_has_rates,
    reads=("npu.devices.port.mtu", "rdma.devices"),
)
def _mtu(hosts: Sequence[Host]) -> FleetOutcome:
    """The MTU of an NPU's port, or of the netdev that has an HCA's address, differs from its peers'."""
    yield from odd_ones(_fabric_ports(hosts, "mtu"), "An NPU port's MTU", FAIL)
    yield from odd_ones(_active_hcas(hosts, _mtu_in_use), "An HCA's MTU", FAIL)


@RULES.for_fleet(
    "peer-rate",
    "Check the optics, the cable and the switch port's speed.",
    about=_has_rates,
    reads=("npu.devices.port.speed_mbps", "rdma.devices"),
)
def _rate(hosts: Sequence[Host]) -> FleetOutcome:
    """The rate of an NPU's port, or of an HCA's, differs from its peers'."""
    yield from odd_ones(_fabric_ports(hosts, "speed_mbps"), "An NPU port's rate in Mb/s", FAIL)
    yield from odd_ones(_active_hcas(hosts, lambda __, port: port["rate_gbps"]), "An HCA's rate in Gb/s", FAIL)
