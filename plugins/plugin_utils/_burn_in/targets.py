"""The parts of a host that can be loaded, and why the others cannot."""

from __future__ import annotations

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Union

from ...module_utils._burn_in.job import ALL_REDUCE, CHIPS, HCAS, HCCL, PORTS, ChipTest, Endpoint
from ...module_utils._burn_in.programs import DMI_TESTS
from ...module_utils._facts.rdma import Hca, HcaPort
from ...module_utils._npu.generations import ROCE
from .._fabric.ports import cable_of, pingable_ends
from .._fleet.host import Host
from .._transport import allow_list, hccl
from .._transport.state import read_state
from .evidence import LoadedPort

# perftest's own. Each receiver of a host needs another, since chips may share one network stack.
_FIRST_TCP_PORT = 18515
# Two witnesses, and one to spare.
PARTNERS = 3
_NOT_ALLOWED, _NOT_ITS_OWN = (
    "an HCA is not on the allow-list of transport",
    "an HCA is a virtual function of another, or iWARP",
)
_ONE_CHIP, _NO_FABRIC = "hccl_test needs two chips", "npufleet_expect.device_fabric is false"
# What is left out for these reasons is no part for the test, so a required test does not miss it.
NOT_MEANT = (_NOT_ALLOWED, _NOT_ITS_OWN, _ONE_CHIP, _NO_FABRIC)


class PortTarget(NamedTuple):
    port: LoadedPort
    endpoint: Endpoint
    # As a waiver names it.
    device: int | str
    cable: str | None = None
    # The ports of one card share its PCIe link, so they take turns.
    turn: int = 0

    def __str__(self) -> str:
        return (
            f"{self.port.host} port {self.device}"
            if isinstance(self.device, int)
            else f"{self.port.host} {self.device}"
        )


class ChipTarget(NamedTuple):
    test: ChipTest
    # None for the whole host.
    device: int | None
    # Chips with the same key should be equally fast.
    peers: str


class HcaOptions(NamedTuple):
    traffic_class: int | None
    soft_roce: bool


# Text is the reason why something is left out.
Found = Iterator[Union[PortTarget, ChipTarget, str]]


def _key(*parts: object) -> str:
    return repr(parts)


def _ports(host: Host, _options: HcaOptions) -> Found:
    unused = _NO_FABRIC if host.expected["device_fabric"] is False else None
    if host.generation and host.generation.fabric != ROCE:
        if host.generation.fabric:
            yield unused or "hccn_tool has no -roce_test on this generation"
        return
    ends = {end.physical_id: end for end in pingable_ends([host])}
    for key, port in host.ports.items():
        if key not in ends or not port["speed_mbps"]:
            yield unused or "a port is down, or has no address or no speed"
            continue
        end, line = ends[key], port["speed_mbps"] / 1000
        endpoint: Endpoint = {
            "test": PORTS,
            "device": str(key),
            "number": host.chips[key]["chip_id"],
            "gid": None,
            "numa_node": None,
            "traffic_class": int(hccl.variables(host, None)["HCCL_RDMA_TC"]),
            "address": end.address,
            "tcp_port": _FIRST_TCP_PORT + key,
        }
        peers = _key(PORTS, *host.fabric, line)
        own = LoadedPort(host.name, end.leaf, line, peers, _key(peers, end.rail[-1]), _key(peers, end.rail))
        yield PortTarget(own, endpoint, key, " ".join(cable_of(port) or ()).strip() or None)


def _obstacle(hca: Hca, port: HcaPort, soft_roce: bool) -> str | None:
    if hca["physical_function"] or hca["node_type"] == "RNIC":
        return _NOT_ITS_OWN
    if not (hca["bus_id"] or soft_roce):
        return "an HCA is a software device, and burn_in_soft_roce is not true"
    if (
        port["state"] != "ACTIVE"
        or not port["rate_gbps"]
        or (port["link_layer"] == "Ethernet" and not port["best_gid"])
    ):
        return "an HCA's port is down, or has no address or no rate"
    return None


def _host_address(host: Host, port: HcaPort) -> str:
    """Returns the address for perftest's set-up. It avoids the tested port, whose failure then shows as one of RDMA."""
    networks = map(ipaddress.ip_network, host.system["subnets"].get(host.system["default_interface"] or "", ()))
    own = (it for network in networks for it in host.system["addresses"] if ipaddress.ip_address(it) in network)
    on_port = port["best_gid"]["address"] if port["best_gid"] else None
    return next(own, on_port if on_port in host.system["addresses"] else None) or host.system["hostname"] or host.name


def _hcas(host: Host, options: HcaOptions) -> Found:
    if not host.hcas:
        return
    allowed = allow_list.choose(host, read_state(host).allowed) or allow_list.everything(host)
    turns: Counter[str] = Counter()
    for place, (hca, port) in enumerate((it, own) for it in host.hcas.values() for own in it["ports"]):
        name, gid, line = f"{hca['name']}:{port['number']}", port["best_gid"], port["rate_gbps"] or 0
        card = (hca["bus_id"] or "").rpartition(".")[0]
        if not hca["physical_function"]:
            turns[card] += 1
        if name not in allowed.entries:
            yield _NOT_ALLOWED
            continue
        if obstacle := _obstacle(hca, port, options.soft_roce):
            yield obstacle
            continue
        is_roce = port["link_layer"] == "Ethernet"
        endpoint: Endpoint = {
            "test": HCAS,
            "device": hca["name"],
            "number": port["number"],
            "gid": gid["index"] if gid and is_roce else None,
            "numa_node": hca["numa_node"],
            "traffic_class": options.traffic_class if is_roce else None,
            "address": _host_address(host, port),
            "tcp_port": _FIRST_TCP_PORT + place,
        }
        peers = _key(HCAS, host.expected["fabric"], bool(card), hca["board_id"], port["link_layer"], line)
        reach = _key(peers, bool(gid and ":" in gid["address"]))
        own = LoadedPort(host.name, None, line, peers, reach, _key(reach, name), has_floor=bool(card))
        yield PortTarget(own, endpoint, name, turn=turns[card] - 1)


def _logic_ids(host: Host) -> dict[int, int]:
    return {key: chip["logic_id"] for key, chip in host.chips.items() if chip["logic_id"] is not None}


def _chips(host: Host, _options: HcaOptions) -> Found:
    for key, logic_id in _logic_ids(host).items():
        yield from (ChipTarget({"test": it, "logic_ids": [logic_id]}, key, _key(it, *host.product)) for it in DMI_TESTS)


def _all_reduce(host: Host, _options: HcaOptions) -> Found:
    ids = sorted(_logic_ids(host).values())
    if len(ids) == 1:
        yield _ONE_CHIP
    elif ids:
        yield ChipTarget({"test": ALL_REDUCE, "logic_ids": ids}, None, _key(ALL_REDUCE, len(ids), *host.product))


FINDERS = {PORTS: _ports, HCAS: _hcas, CHIPS: _chips, HCCL: _all_reduce}


def with_partners(targets: Sequence[PortTarget], subjects: Collection[str]) -> list[PortTarget]:
    """Returns the subjects' ports, and a few others of each rail, from the same leaf where it has them."""
    spare = defaultdict(list)
    for place, target in enumerate(targets):
        if target.port.host not in subjects:
            spare[target.port.rail, target.port.leaf].append(place)
            spare[target.port.rail, ""].append(place)
    chosen = {place for place, target in enumerate(targets) if target.port.host in subjects}
    for rail, leaf in {(targets[place].port.rail, targets[place].port.leaf) for place in chosen}:
        chosen.update(list(dict.fromkeys(spare[rail, leaf][:PARTNERS] + spare[rail, ""][:PARTNERS]))[:PARTNERS])
    return [targets[place] for place in sorted(chosen)]
