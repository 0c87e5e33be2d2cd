"""What like hosts should have in common. Any of it may differ on purpose, so these rules only warn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median_high

from ...module_utils._facts.rdma import Hca
from .._fleet.host import Host
from .._history.parts import ub_ports
from .._transport.state import effective_variable
from .engine import OF_HCAS, WARN, FleetOutcome, Hit, RuleSet, hcas, npus, probed, runs_jobs
from .peers import NEWER_FACTS, Reading, odd_ones

RULES = RuleSet(about=npus, reads=(NEWER_FACTS,), compares_peers=True, needs_peers=True)

SHARED_VARIABLES = (
    *("HCCL_IF_BASE_PORT", "HCCL_RDMA_TC", "HCCL_RDMA_SL", "HCCL_RDMA_QPS_PER_CONNECTION"),
    *("HCCL_BUFFSIZE", "HCCL_ALGO", "HCCL_DETERMINISTIC", "HCCL_OP_EXPANSION_MODE", "HCCL_OP_RETRY_ENABLE"),
    *("HCCL_INTRA_PCIE_ENABLE", "HCCL_INTRA_ROCE_ENABLE", "HCCL_INTER_HCCS_DISABLE", "HCCL_SOCKET_FAMILY"),
)
# One memory module of 32 is 3 %, and the kernel's own share varies by far less.
_HOST_SHARE = 0.98
# The two chips of a card may differ a little.
_CHIP_SHARE = 0.9


def _with_npus(hosts: Sequence[Host]) -> list[Host]:
    return [host for host in probed(hosts) if host.npu["devices"]]


def _of_hosts(
    hosts: Iterable[Host], group: Callable[[Host], Hashable], part: str, value: Callable[[Host], object]
) -> Iterator[Reading]:
    return ((group(host), host, part, value(host)) for host in hosts)


def _cards(hosts: Sequence[Host]) -> list[tuple[Host, str, Hca]]:
    return [
        (host, name, hca) for host in probed(hosts) for name, hca in host.hcas.items() if not hca["virtual_function"]
    ]


@RULES.for_fleet(
    "peer-software",
    "Finish the upgrade, or keep these hosts out of the others' jobs.",
    about=runs_jobs,
    reads=(NEWER_FACTS, "system.transport.mooncake"),
)
def _software(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where CANN, the kernel, UCX, Mooncake or the firmware of like HCAs differs among peers."""
    versions: dict[str, Callable[[Host], object]] = {
        "CANN": lambda host: host.npu["cann_version"],
        "UCX": lambda host: host.system["transport"]["ucx"]["version"],
        "Mooncake": lambda host: sorted(set(host.system["transport"]["mooncake"]["versions"].values())) or None,
    }
    peers = list(filter(runs_jobs, probed(hosts)))
    for name, version in versions.items():
        readings = _of_hosts(peers, lambda host: host.fabric, name, version)
        for host, hit in odd_ones(readings, f"The {name} version", WARN, are_devices=False):
            yield host, replace(hit, codes=("EI0008",)) if name == "CANN" else hit
    kernels = _of_hosts(
        _with_npus(hosts), lambda host: host.build, "kernel", lambda host: host.system["machine"]["kernel"]
    )
    yield from odd_ones(kernels, "The running kernel", WARN, are_devices=False)
    cards = (
        ((host.fabric, hca["board_id"]), host, name, hca["firmware_version"])
        for host, name, hca in _cards(hosts)
        if hca["board_id"]
    )
    yield from odd_ones(cards, "An HCA's firmware", WARN)


@RULES.for_fleet("peer-hccl", "Give the variable one value on all hosts of a job.", codes=("EI0005", "EI0006"))
def _hccl(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where a variable that HCCL wants alike on all ranks differs among the hosts' own settings."""
    peers = _with_npus(hosts)
    for name in SHARED_VARIABLES:
        readings = ((host.fabric, host, name, effective_variable(host, name) or "unset") for host in peers)
        for host, hit in odd_ones(readings, name, WARN, are_devices=False):
            yield host, replace(hit, symptom_of=("transport-drift",))


def _short_ones(
    amounts: Iterable[tuple[Hashable, Host, int | None, int | None]], what: str, share: float
) -> Iterator[tuple[Host, Hit]]:
    """Warns of each amount below `share` of its group's median. Each comes with its group, host and chip."""
    groups = defaultdict(list)
    for group, host, key, amount in amounts:
        if amount is not None:
            groups[group].append((host, key, amount))
    for members in groups.values():
        usual = median_high(amount for *__, amount in members)
        for host, key, amount in members:
            if amount < share * usual:
                part, devices = ("", ()) if key is None else (f"NPU {key}: ", (key,))
                evidence = f"{part}{amount}, but its peers have {usual}"
                yield host, Hit(f"{what} is below the peers'", evidence, WARN, devices=devices)


@RULES.for_fleet(
    "peer-hardware",
    "Look for a lost or misplaced part in the BMC's log, and compare the BIOS settings.",
    reads=(NEWER_FACTS, "npu.devices", "rdma.devices"),
)
def _hardware(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of a host with less memory, or fewer CPUs or HCAs, than like hosts, of a chip with less memory or of
    another model than its neighbours, and of NUMA nodes, HCAs or UB ports that are laid out differently."""
    peers = [(host.build, host) for host in _with_npus(hosts)]
    amounts: dict[str, Callable[[Host], int | None]] = {
        "The host's memory in MiB": lambda host: host.system["machine"]["memory_mib"],
        "The number of CPUs": lambda host: host.system["machine"]["cpus"],
        # rdma-missing judges a number that is declared.
        "The number of HCAs": lambda host: len(_cards([host])) if host.expected["hcas"] is None else None,
    }
    for what, amount in amounts.items():
        for host, hit in _short_ones(((build, host, None, amount(host)) for build, host in peers), what, _HOST_SHARE):
            yield host, replace(hit, cites=OF_HCAS) if "HCA" in what else hit
    chips = [(build, host, key, chip) for build, host in peers for key, chip in host.chips.items()]
    sizes = (((build, chip["name"]), host, key, chip["memory_mib"]) for build, host, key, chip in chips)
    yield from _short_ones(sizes, "An NPU's memory in MiB", _CHIP_SHARE)
    # Inference cards work alone, and a guest may have slices of any size.
    models = (
        (host.name, host, f"NPU {key}", chip["name"]) for __, host, key, chip in chips if chip["port"] or chip["ub"]
    )
    yield from odd_ones(models, "A chip's model", WARN)
    nodes = ((build, host, "NUMA nodes", len(host.system["numa_nodes"]) or None) for build, host in peers)
    yield from odd_ones(nodes, "The number of NUMA nodes", WARN, are_devices=False, needs_majority=True)
    places = (
        ((host.build, len(host.hcas), name, hca["board_id"]), host, name, hca["numa_node"])
        for host, name, hca in _cards([host for __, host in peers])
    )
    yield from odd_ones(places, "An HCA's NUMA node", WARN, needs_majority=True)
    rates = (
        (
            (build, key, port["die"], port["port"]),
            host,
            f"port {port['die']}/{port['port']} of NPU {key}",
            port["speed_gbps"],
        )
        for build, host, key, chip in chips
        for port in ub_ports(chip)
        if port["link"] == "UP"
    )
    yield from odd_ones(rates, "A UB port's best rate in Gb/s", WARN, needs_majority=True)


@RULES.for_fleet(
    "peer-hca",
    "Set the card's port type, or the bond and its switch ports, as on the peers.",
    about=hcas,
    reads=(NEWER_FACTS, "rdma.devices"),
)
def _hca_settings(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where like HCAs differ in their link layer or bond mode, and of a bond that leaves a link unused."""
    layers: list[Reading] = []
    modes: list[Reading] = []
    for host, name, hca in _cards(hosts):
        group = (host.product, name, hca["board_id"])
        layers += (
            ((*group, port["number"]), host, f"{name}:{port['number']}", port["link_layer"]) for port in hca["ports"]
        )
        for bond in filter(None, (netdev["bond"] for netdev in hca["netdevs"])):
            modes.append((group, host, name, bond["mode"]))
            up = sum(state == "up" for state in bond["members"].values())
            if bond["width"] and bond["width"] < up:
                evidence = f"{name}: {bond['width']} of {up} links are in the active aggregator"
                yield host, Hit("A bond does not use all its links", evidence, WARN, devices=(name,))
    yield from odd_ones(layers, "An HCA's link layer", WARN, needs_majority=True)
    yield from odd_ones(modes, "A bond's mode", WARN)


@RULES.for_fleet("peer-super-pod", "Compare the super pod's settings in the BMCs.", reads=(NEWER_FACTS, "npu.devices"))
def _super_pod(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns where the members of a super pod disagree on its size or kind, or the chips of a host on their place."""
    places: list[Reading] = []
    shapes: list[Reading] = []
    for host in probed(hosts):
        for key, chip in host.chips.items():
            pod = chip["super_pod"]
            if pod and pod["member"]:
                server = f", server {pod['server_index']}" if "server_index" in pod else ""
                kind = f" of type {pod['type']}" if "type" in pod else ""
                places.append((host.name, host, f"NPU {key}", f"pod {pod['id']}{server}"))
                shapes.append(((host.fabric, pod["id"]), host, f"NPU {key}", f"{pod['size']} chips{kind}"))
            elif pod:
                places.append((host.name, host, f"NPU {key}", "no pod"))
    yield from odd_ones(places, "A chip's place in the super pod", WARN)
    yield from odd_ones(shapes, "The super pod's size", WARN)
