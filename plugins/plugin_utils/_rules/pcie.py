"""Rules about the PCIe links and switches of NPUs and HCAs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import median_high
from typing import NamedTuple

from ...module_utils._facts.common import PcieHop, PcieLink
from .._fleet.host import Host
from .._fleet.text import listed
from .engine import WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, probed

RULES = RuleSet()


class _Card(NamedTuple):
    host: Host
    name: str
    devices: tuple[object, ...]
    model: Hashable
    link: PcieLink

    @property
    def peer_groups(self) -> tuple[Hashable, Hashable]:
        """Its peers are like cards in the same host, and those in the same place and kind of slot in like hosts."""
        place = None if self.name.startswith("NPU ") else self.name
        return (self.host.name, self.model), (self.host.product, self.model, place, self.link.get("slot_speed_gts"))


def _cards(host: Host) -> Iterator[_Card]:
    for function in host.npu["pci"]:
        name = f"NPU {function['bus_id']}"
        chips = tuple(key for key, chip in host.chips.items() if chip["bus_id"] == function["bus_id"])
        yield _Card(host, name, chips or (name,), (function["device_id"], function["subsystem_id"]), function["pcie"])
    for name, hca in host.hcas.items():
        if hca["pcie"] and not hca["virtual_function"]:
            yield _Card(host, name, (name,), hca["board_id"] or name, hca["pcie"])


def _shortfall(hop: PcieHop) -> str | None:
    """Says how far the link is below what both ends can do, or returns None."""
    width, speed = hop["width"] or 0, hop["speed_gts"] or 0
    best_width = min(hop["max_width"] or 0, hop.get("slot_width") or hop["max_width"] or 0)
    # Where the bridge does not say, it may well be of an older generation than the card, and the peers decide.
    best_speed = min(hop["max_speed_gts"] or 0, hop.get("slot_speed_gts", hop["max_speed_gts"]) or speed)
    if 0 < width < best_width or 0 < speed < best_speed:
        return f"x{width} at {speed} GT/s, of x{best_width} at {best_speed} GT/s"
    return None


@RULES.for_fleet(
    "pcie-degraded",
    "Reseat the card and its riser, and check the slot's speed in the BIOS.",
    reads=("npu.pci", "rdma.devices"),
    cites=("pcie",),
    needs_peers=True,
)
def _degraded(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns of an NPU or HCA whose PCIe link, or that of a switch above it, is narrower or slower than both ends allow,
    and of a card that runs below most of its like."""
    cards = [card for host in probed(hosts) for card in _cards(host)]
    rates: dict[Hashable, list[tuple[float, int, float]]] = defaultdict(list)
    below: dict[tuple[str, str, str], list[_Card]] = defaultdict(list)
    for card in cards:
        width, speed = card.link["width"], card.link["speed_gts"]
        if width and speed:
            for group in card.peer_groups:
                rates[group].append((width * speed, width, speed))
        for bus_id, hop in card.link.get("uplinks", {}).items():
            shortfall = _shortfall(hop)
            if shortfall:
                below[card.host.name, bus_id, shortfall].append(card)
    usual = {group: median_high(found) for group, found in rates.items()}
    for card in cards:
        width, speed = card.link["width"] or 0, card.link["speed_gts"] or 0
        rate, peers_width, peers_speed = max(usual.get(group, (0, 0, 0)) for group in card.peer_groups)
        shortfall = _shortfall(card.link)
        if shortfall:
            yield card.host, Hit("A PCIe link is degraded", f"{card.name}: {shortfall}", WARN, devices=card.devices)
        # The snapshots of 0.1.0 know no slots, and so no like hosts.
        elif 0 < width * speed < rate and "slot_width" in card.link:
            evidence = f"{card.name}: x{width} at {speed} GT/s, where its like has x{peers_width} at {peers_speed} GT/s"
            fix = "Move the card to a slot like its peers', or correct that slot in the BIOS."
            yield card.host, Hit("A PCIe link is slower than its peers", evidence, WARN, fix, devices=card.devices)
    for (__, bus_id, shortfall), found in below.items():
        evidence = f"switch {bus_id}, above {listed(card.name for card in found)}: {shortfall}"
        devices = tuple(device for card in found for device in card.devices)
        fix = "Reseat the switch's board, and its cable to the CPU."
        yield found[0].host, Hit("The uplink of a PCIe switch is degraded", evidence, WARN, fix, devices=devices)


@RULES.for_host(
    "pcie-acs",
    "Turn ACS off in the BIOS, or on those bridges with setpci, unless the host must isolate its devices.",
    about=lambda host: host.rdma["nearest"],
    reads=("rdma.nearest.redirecting_bridges", "rdma.passes_devices_through"),
)
def _acs(host: Host) -> Outcome:
    """Warns where ACS on a PCIe switch sends the traffic between an NPU and its nearest HCA by way of the CPU. A host
    that gives devices to VMs needs that, and is left out."""
    for entry in host.rdma["nearest"]:
        if not entry["redirecting_bridges"]:
            continue
        if host.rdma["passes_devices_through"]:
            yield LeftOut("the host gives devices to VMs, and needs ACS for that")
            return
        evidence = f"NPU {entry['bus_id']} to {listed(entry['hcas'])}: {listed(entry['redirecting_bridges'])}"
        yield Hit("ACS redirects the traffic between NPUs and HCAs", evidence, WARN, devices=tuple(entry["hcas"]))
