"""Rules about hardware that works, but worse than it did or could."""

from __future__ import annotations

from .._fleet.host import Host
from .engine import WARN, Hit, Outcome, RuleSet, hcas

RULES = RuleSet()


@RULES.for_host(
    "pcie-degraded", "Reseat the card, unless its slot is slower by design.", reads=("npu.pci", "rdma.devices")
)
def _pcie(host: Host) -> Outcome:
    """Warns of an NPU or HCA whose PCIe link is narrower or slower than the device allows."""
    links = {f"NPU {function['bus_id']}": function["pcie"] for function in host.npu["pci"]}
    links.update({name: hca["pcie"] for name, hca in host.hcas.items() if hca["pcie"] and not hca["virtual_function"]})
    by_bus = {f"NPU {chip['bus_id']}": key for key, chip in host.chips.items()}
    for name, link in links.items():
        pairs = ((link["width"], link["max_width"]), (link["speed_gts"], link["max_speed_gts"]))
        if any(now and now < (best or 0) for now, best in pairs):
            now, best = (f"x{width} at {speed} GT/s" for width, speed in zip(*pairs))
            yield Hit("A PCIe link is degraded", f"{name}: {now}, of {best}", WARN, devices=(by_bus.get(name, name),))


@RULES.for_host(
    "rdma-counters",
    "Check the cable and optics for link and symbol errors, and PFC and ECN for the others.",
    about=hcas,
    reads=("rdma.devices.ports.counters",),
    needs_earlier=True,
)
def _growth(host: Host) -> Outcome:
    """With `gate_history` or `gate_baseline`: warns of an HCA's error counter that has grown."""
    message = f"An error counter has grown since the {'baseline' if host.baseline else 'last gate'}"
    for part, more, __ in host.rises("hca"):
        for name in filter(more.get, more):
            yield Hit(message, f"{part.name} {name}: {more[name]} more", WARN, devices=(part.device,))
