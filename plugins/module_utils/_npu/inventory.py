"""Which NPUs a host has: the PCI bus and the driver, checked against each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._facts.npu import Chip, PciFunction
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner
from . import dcmi, generations
from .generations import Generation
from .install import Install
from .pci import read_pci

if TYPE_CHECKING:
    from .link_counters import FromDcmi


@dataclass
class Inventory:
    pci: list[PciFunction]
    has_npus: bool
    generation: Generation | None = None
    source: str | None = None
    driver_version: str | None = None
    chips: list[Chip] = field(default_factory=list)
    # By physical id as text, where DCMI has told it.
    net_health: dict[str, str] = field(default_factory=dict)
    links: dict[str, FromDcmi] = field(default_factory=dict)

    @property
    def generation_name(self) -> str:
        if self.generation:
            return self.generation.name
        return "unknown" if self.has_npus else "none"


def read_inventory(runner: Runner, install: Install, source: str, gaps: Gaps, health: bool = False) -> Inventory:
    pci = read_pci(runner.files)
    suffixes = (name[len("davinci") :] for name in runner.files.names("/dev", "davinci*"))
    nodes = sorted(int(suffix) for suffix in suffixes if suffix.isdigit())
    inventory = Inventory(pci, has_npus=bool(pci or nodes))
    on_bus = {generations.by_pci_id(int(function["device_id"], 16)) for function in pci} - {None}
    inventory.generation = next(iter(on_bus)) if len(on_bus) == 1 else None

    driver_gaps = Gaps()
    _ask_driver(runner, install, source, nodes, inventory, driver_gaps, health)
    inventory.has_npus |= bool(inventory.chips)
    if not inventory.has_npus:
        # A shared image may carry the driver to a host without NPUs, where its failure means nothing.
        return Inventory(pci, has_npus=False)
    gaps.errors += driver_gaps.errors
    gaps.skipped += driver_gaps.skipped

    candidates = on_bus or {generations.by_chip_name(chip["name"]) for chip in inventory.chips if chip["name"]}
    inventory.generation = next(iter(candidates)) if len(candidates) == 1 else None
    if inventory.generation is None:
        seen = {function["device_id"] for function in pci} | {chip["name"] for chip in inventory.chips}
        found = ", ".join(sorted(filter(None, seen))) or "device nodes alone"
        gaps.error("listing", "generation", f"no single known generation has {found}")
    _match_bus_and_nodes(inventory, nodes, gaps)
    return inventory


def _ask_driver(
    runner: Runner, install: Install, source: str, nodes: list[int], inventory: Inventory, gaps: Gaps, health: bool
) -> None:
    failures = []
    if source != "npu-smi":
        try:
            listing = dcmi.read_chips(runner, install, inventory.generation, health)
        except Refusal as error:
            failures.append(error)
        else:
            inventory.source, inventory.driver_version = "dcmi", listing["driver_version"]
            inventory.chips, inventory.net_health = listing["chips"], listing["net_health"]
            inventory.links = listing["links"]
            gaps.errors += listing["errors"]
            gaps.skipped += listing["skipped"]
            if not inventory.chips:
                gaps.error("listing", "NPUs", "the driver lists none")
            return
    if source != "dcmi":
        # A host compiles what it imports at each run, and most never need this.
        from . import smi

        try:
            found = smi.read_chips(runner, install, inventory.generation, nodes, gaps, health)
        except Refusal as error:
            failures.append(error)
        else:
            inventory.source, (inventory.driver_version, inventory.chips) = "npu-smi", found
            if failures and not isinstance(failures[0], dcmi.NoUsableLibraryError):
                gaps.error("dcmi", "libdcmi", f"{failures[0]}; npu-smi answered instead")
            return
    gaps.error("listing", "NPUs", "; ".join(map(str, failures)))


def _match_bus_and_nodes(inventory: Inventory, nodes: list[int], gaps: Gaps) -> None:
    numa_nodes = {function["bus_id"]: function["numa_node"] for function in inventory.pci}
    inventory.chips.sort(key=lambda chip: (chip["card_id"], chip["chip_id"]))
    for chip in inventory.chips:
        chip["numa_node"] = numa_nodes.get(chip["bus_id"] or "")
        if inventory.generation and chip[inventory.generation.node_id] is not None:
            chip["node"] = f"/dev/davinci{chip[inventory.generation.node_id]}"

    claimed = {chip["bus_id"] for chip in inventory.chips}
    unclaimed = sorted(set(numa_nodes) - claimed)
    unplaced = sum(chip["bus_id"] is None for chip in inventory.chips)
    if inventory.source and len(unclaimed) > unplaced:
        for bus_id in unclaimed:
            gaps.error("pci", bus_id, "on the PCI bus, but the driver does not list it")
    elif inventory.chips and all(chip["node"] for chip in inventory.chips):
        # The chips of a Duo share one PCI function, so only its node shows a lost one.
        for node in sorted({f"/dev/davinci{number}" for number in nodes} - {chip["node"] for chip in inventory.chips}):
            gaps.error("pci", node, "exists, but the driver lists no chip for it")
