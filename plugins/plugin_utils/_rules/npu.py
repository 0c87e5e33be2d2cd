"""Rules about the chips, their driver and their firmware."""

from __future__ import annotations

import re

from ...module_utils._npu.chips import chip_label
from .._cdi.npu import MANAGER
from .._fleet.host import Host
from .._fleet.text import listed
from .engine import FAIL, WARN, Hit, LeftOut, Outcome, RuleSet

RULES = RuleSet()

_RESEAT = "Read dmesg, then power-cycle the host. If the chip stays away, reseat or replace its board."


@RULES.for_host("npu-not-in-driver", _RESEAT)
def _not_in_driver(host: Host) -> Outcome:
    """An NPU is on the PCI bus, but the driver does not list it."""
    for error in host.errors("pci"):
        yield Hit("An NPU is on the PCI bus but not in the driver", error)
    unbound = [function["bus_id"] for function in host.npu["pci"] if not function["driver"]]
    if unbound and not host.npu["source"]:
        fix = "Install the NPU driver, or build it again for the running kernel."
        yield Hit("No driver is bound to the NPUs", listed(unbound), fix=fix)


@RULES.for_host("npu-count", _RESEAT)
def _count(host: Host) -> Outcome:
    """Fewer NPUs than `npufleet_expect.npu_count`. Without it, warns of a number that no product has."""
    expected, count = host.expects("npu_count"), len(host.npu["devices"])
    found = f"physical ids {listed(host.chips)}"
    if host.errors("listing") or (expected is None and not host.has_npus):
        return
    if expected is None:
        yield LeftOut("npufleet_expect.npu_count is not set, so a chip that left the PCI bus can go unnoticed")
        usual = host.generation.usual_counts if host.generation else ()
        if usual and count not in usual and not host.errors("pci"):
            yield Hit("The number of NPUs is unusual for the generation", f"{count} NPUs: {found}", WARN)
    elif count < expected:
        yield Hit("There are fewer NPUs than expected", f"{count} of {expected}: {found}")
    elif count > expected:
        yield Hit("There are more NPUs than expected", f"{count}, not {expected}", WARN, "Correct npufleet_expect.")


@RULES.for_host(
    "npu-health", "Look up the codes with `npu-smi info -t health`, then reset the chip or replace its board."
)
def _health(host: Host) -> Outcome:
    """A chip reports Alarm or Critical. Warning warns."""
    for chip in host.npu["devices"]:
        if chip["health"] not in ("OK", None):
            codes = listed(chip["error_codes"] or ())
            evidence = f"{chip['node'] or 'no node'} ({chip_label(chip)}): error codes {codes}"
            yield Hit(f"An NPU's health is {chip['health']}", evidence, WARN if chip["health"] == "Warning" else FAIL)


@RULES.for_host("npu-device-node", "Reload the driver or reboot, so that it makes the node again.")
def _device_node(host: Host) -> Outcome:
    """A listed chip has no `/dev/davinciN`, or there is no `/dev/davinci_manager`. Another shared node warns."""
    nodes = [chip["node"] for chip in host.npu["devices"] if chip["node"]]
    for node in (*nodes, MANAGER) if nodes else ():
        if node not in host.npu["container_paths"]["nodes"]:
            yield Hit("A device node is missing", f"{node} does not exist")
    for name in host.generation.usual_nodes if nodes and host.generation else ():
        if f"/dev/{name}" not in host.npu["container_paths"]["nodes"]:
            yield Hit("A shared device node is missing", f"/dev/{name} does not exist", WARN)


def _numbers(version: str | None) -> tuple[int, ...] | None:
    """Firmware ranges have three parts, and versions have more."""
    match = re.match(r"(\d+)\.(\d+)\.(\d+)", version or "")
    return tuple(map(int, match.groups())) if match else None


@RULES.for_host("npu-firmware", "Install the firmware that belongs to this driver's release, and reboot.")
def _firmware(host: Host) -> Outcome:
    """The driver says that a chip's firmware does not match it. Where it cannot say, its version.info decides."""
    ranges = [(_numbers(low), _numbers(high)) for low, high in host.npu["compatible_firmware"]]
    bounds = [(low, high) for low, high in ranges if low and high]
    for chip in host.npu["devices"]:
        version, compatible = chip["firmware_version"] or host.npu["firmware_version"], chip["firmware_compatible"]
        numbers = _numbers(version)
        if compatible is None and numbers and bounds:
            compatible = any(low <= numbers <= high for low, high in bounds)
        if compatible is None:
            yield LeftOut("neither the driver nor its version.info says which firmware fits")
        elif not compatible:
            evidence = f"{chip_label(chip)}: firmware {version}, driver {host.npu['driver_version']}"
            yield Hit("Driver and firmware are incompatible", evidence)


@RULES.for_host("npu-expected", "Bring the host to its group's state, or correct its group or npufleet_expect.")
def _expected(host: Host) -> Outcome:
    """The generation, chip, loaded driver or running firmware is not what `npufleet_expect` asks for."""
    firmware = {chip["firmware_version"] or host.npu["firmware_version"] for chip in host.npu["devices"]}
    for key, found in (
        ("generation", {host.npu["generation"]}),
        ("chip", {chip["name"] for chip in host.npu["devices"]} or {None}),
        ("driver_version", {host.npu["driver_version"]}),
        ("firmware_version", firmware or {None}),
    ):
        expected = host.expects(key)
        if expected and {str(value).lower() for value in found} != {expected.lower()}:
            values = listed(sorted(value or "unknown" for value in found))
            yield Hit(f"The {key.replace('_', ' ')} is not the expected {expected}", f"found {values}")
    minimum, loaded = host.expects("min_driver_version"), host.npu["driver_version"]
    if minimum and _release(loaded or "") < _release(minimum):
        yield Hit(f"The driver is older than the required {minimum}", f"found {loaded or 'none'}")


def _release(version: str) -> list[tuple[int, int]]:
    """24.1.rc3 comes after 24.1, and before 24.1.0."""
    parts = re.findall(r"([a-z]*)(\d+)", version.lower())
    return [(0 if letters else 1, int(number)) for letters, number in parts]
