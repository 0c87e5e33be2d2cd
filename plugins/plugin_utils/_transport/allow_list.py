"""Decides which HCAs jobs may use: the inventory's list, else the one that the host has, else all."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...module_utils._facts.rdma import Hca, HcaPort
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal
from .._fleet.host import Host
from .._fleet.text import comma_list, listed
from .._inventory.values import from_text

# Where a list came from.
INVENTORY, INHERITED, EVERYTHING = "inventory", "inherited", "all"

# What a shell, systemd and --env-file all read the same without quotes.
SAFE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?")
# UCX itself takes 64 entries. Ranges past this stay as they are, and so name no HCA.
_MAX_EXPANDED = 1024
_SELECTOR = ("link_layer", "min_rate_gbps", "subnet", "near_npu")


@dataclass(frozen=True)
class AllowList:
    # Port numbers by HCA, in the host's order.
    ports: dict[str, list[int]]
    origin: str

    @property
    def names(self) -> list[str]:
        return list(self.ports)

    @property
    def entries(self) -> list[str]:
        return [f"{name}:{number}" for name, numbers in self.ports.items() for number in numbers]


def _where(host: Host, origin: str, accepts: Callable[[Hca, HcaPort], object]) -> AllowList:
    found = {name: [port["number"] for port in hca["ports"] if accepts(hca, port)] for name, hca in host.hcas.items()}
    ports = {name: numbers for name, numbers in found.items() if numbers}
    for name in ports:
        if not SAFE_NAME.fullmatch(name):
            raise Refusal(f"the HCA name {name!r} cannot be written into an environment file; rename or omit it")
    return AllowList(ports, origin)


def everything(host: Host) -> AllowList:
    return _where(host, EVERYTHING, lambda _hca, _port: True)


def named(host: Host, entries: list[str], origin: str, place: str) -> AllowList:
    real = {*host.hcas, *(f"{name}:{port['number']}" for name, hca in host.hcas.items() for port in hca["ports"])}
    unknown = [entry for entry in entries if entry not in real]
    if unknown:
        raise Refusal(f"{place}: no HCA is named {listed(map(repr, unknown))}; the host has {listed(host.hcas, 64)}")
    return _where(host, origin, lambda hca, port: {hca["name"], f"{hca['name']}:{port['number']}"} & set(entries))


def _selected(host: Host, selector: Untyped) -> AllowList:
    unknown = [key for key in selector if key not in _SELECTOR]
    if unknown:
        raise Refusal(f"transport_devices takes the keys {listed(_SELECTOR)}, not {listed(unknown)}")
    rate = str(selector.get("min_rate_gbps") or 0).strip()
    if not re.fullmatch(r"[0-9]+(\.[0-9]*)?", rate):
        raise Refusal(f"transport_devices: min_rate_gbps is {rate!r}, not a number")
    try:
        subnets = [ipaddress.ip_network(subnet, strict=False) for subnet in comma_list(selector.get("subnet"))]
    except ValueError as error:
        raise Refusal(f"transport_devices: {error}") from None
    near = _near(host, selector.get("near_npu"))

    def accepts(hca: Hca, port: HcaPort) -> bool:
        addresses = [ipaddress.ip_address(gid["address"]) for gid in port["gids"]]
        return (
            str(selector.get("link_layer") or "").lower() in ("", (port["link_layer"] or "").lower())
            and (port["rate_gbps"] or 0) >= float(rate)
            and (not subnets or any(address in subnet for address in addresses for subnet in subnets))
            and (near is None or hca["name"] in near)
        )

    found = _where(host, INVENTORY, accepts)
    if host.hcas and not found.ports:
        described = (
            f"{name} ({port['link_layer']}, {port['rate_gbps']} Gb/s,"
            f" {port['best_gid']['address'] if port['best_gid'] else 'no address'})"
            for name, hca in host.hcas.items()
            for port in hca["ports"]
        )
        raise Refusal(f"transport_devices selects no HCA; the host has {listed(described)}")
    return found


def _near(host: Host, wanted: object) -> set[str] | None:
    """Returns the HCAs nearest to the wanted NPUs, which are true for all or physical ids. None means any HCA."""
    if str(wanted).lower() in ("none", "false", "no"):
        return None
    entries = host.rdma["nearest"]
    if str(wanted).lower() not in ("true", "yes"):
        buses = {str(physical_id): chip["bus_id"] for physical_id, chip in host.chips.items()}
        if host.hcas and not set(comma_list(wanted)) <= set(buses):
            raise Refusal(f"transport_devices: near_npu is true, or physical ids among {listed(buses)}")
        entries = [entry for entry in entries if entry["bus_id"] in map(buses.get, comma_list(wanted))]
    return {name for entry in entries for name in entry["hcas"]}


def ucx_entries(text: str) -> list[str]:
    """Splits UCX's list, and expands its ranges: `mlx5_[0-2]:1` is three entries."""
    entries: list[str] = []
    for entry in comma_list(text):
        match = re.fullmatch(r"(.*)\[([0-9]{1,3})-([0-9]{1,3})\](.*)", entry) if len(entries) < _MAX_EXPANDED else None
        numbers = range(int(match[2]), int(match[3]) + 1) if match else ()
        entries += [f"{match[1]}{number}{match[4]}" for number in numbers] if match else [entry]
    return entries


def site_filters(host: Host) -> Iterator[tuple[str, list[str]]]:
    """Yields the place and the entries of each filter that the site has set, the strongest first."""
    transport = host.system["transport"]
    tent = transport["site_tent"]

    def variable(name: str) -> tuple[str, str]:
        found = transport["environment"].get(name, {"value": "", "place": ""})
        return f"{name} in {found['place']}", found["value"].strip()

    def without(excluded: list[str]) -> list[str]:
        return [name for name in host.hcas if name not in excluded]

    place, value = variable("MC_TE_FILTERS")
    if comma_list(value):
        yield place, comma_list(value)
    if tent and tent["whitelist"]:
        yield tent["place"], tent["whitelist"]
    place, value = variable("MC_TE_FILTERS_EXCLUDE")
    if comma_list(value):
        yield place, without(comma_list(value))
    elif tent and tent["blacklist"] and not tent["whitelist"]:
        yield tent["place"], without(tent["blacklist"])
    in_file = (f"UCX_NET_DEVICES in {transport['ucx']['conf_path']}", transport["ucx"]["site_devices"] or "")
    for place, value in (variable("UCX_NET_DEVICES"), in_file):
        # UCX's list may also name netdevs, for TCP.
        entries = [entry for entry in ucx_entries(value.lstrip("^")) if entry not in host.system["interfaces"]]
        if entries and value != "all":
            yield place, without([entry.partition(":")[0] for entry in entries]) if value[0] == "^" else entries
    place, value = variable("NCCL_IB_HCA")
    if comma_list(value.lstrip("^=")):
        yield place, _nccl_entries(host, value)


def _nccl_entries(host: Host, value: str) -> list[str]:
    """Returns the ports that NCCL_IB_HCA selects. Without `=`, NCCL takes each name as a prefix."""
    exact = value.lstrip("^").startswith("=")
    patterns = [entry.split(":") for entry in comma_list(value.lstrip("^="))]
    return [
        f"{name}:{port['number']}"
        for name, hca in host.hcas.items()
        for port in hca["ports"]
        if value.startswith("^")
        != any(
            (name == prefix if exact else name.startswith(prefix)) and number[:1] in ([], [str(port["number"])])
            for prefix, *number in patterns
        )
    ]


def _inherited(host: Host, place: str, entries: list[str]) -> AllowList:
    if not entries:
        raise Refusal(f"{place} leaves none of the host's HCAs ({listed(host.hcas)})")
    return named(host, entries, INHERITED, place)


def _keep_list(host: Host, written: AllowList | None) -> None:
    """Refuses to drop the list while no HCA shows, since that would hide their loss, and jobs would get every HCA
    when the driver returns."""
    tent = host.system["transport"]["tent"]
    names = tent["whitelist"] if tent and tent["whitelist"] else written.names if written else []
    if names:
        raise Refusal(
            f"the host shows no HCA, so its allow-list ({listed(names)}) is kept. Load the HCAs' driver,"
            " or set transport_devices: all if they are gone for good"
        )


def choose(host: Host, written: AllowList | None) -> AllowList | None:
    """Returns the allow-list, or None for an empty one, which leaves filters alone. `written` is the last run's."""
    declared = from_text("transport_devices", host.settings["transport_devices"])
    if not host.hcas and (declared is None or (declared and declared != EVERYTHING)):
        _keep_list(host, written)
    if isinstance(declared, dict) and declared:
        return _selected(host, declared)
    if declared == EVERYTHING:
        return everything(host)
    if declared is not None:
        entries = [] if declared == {} else comma_list(declared)
        return named(host, entries, INVENTORY, "transport_devices") if entries else None
    if not host.hcas:
        return everything(host)

    strongest = next(site_filters(host), None)
    if strongest:
        return _inherited(host, *strongest)
    tent = host.system["transport"]["tent"]
    if tent and tent["whitelist"] and (written is None or written.names != tent["whitelist"]):
        return _inherited(host, tent["place"], tent["whitelist"])
    if written and written.origin != EVERYTHING:
        return named(host, written.entries, written.origin, "the allow-list of an earlier run")
    if tent and tent["blacklist"] and not tent["whitelist"]:
        return _inherited(host, tent["place"], [name for name in host.hcas if name not in tent["blacklist"]])
    return everything(host)
