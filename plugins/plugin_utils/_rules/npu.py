"""Rules about the chips, their driver and their firmware."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from ...module_utils._hccn import conf
from .._cdi.npu import MANAGER
from .._faults.remedies import Remedy
from .._fleet.host import Host
from .._fleet.text import listed
from .._fleet.versions import release_of
from .chip_health import ids_of, lacking, part_of
from .engine import (
    FAIL,
    HARDWARE,
    OF_NPUS,
    WARN,
    Examined,
    FleetOutcome,
    Hit,
    LeftOut,
    Outcome,
    RuleSet,
    any_host,
    npus,
    probed,
    unconfirmed,
)
from .links import has_roce_ports, is_addressed

RULES = RuleSet(about=npus, reads=("npu.devices",))

_EXPECTED = ("generation", "chip", "driver_version", "firmware_version", "min_driver_version")
_RESEAT = "Read dmesg, then power-cycle the host. If the chip stays away, reseat or replace its board."
_WIDEN = (
    "A BAR of the NPU got no address. Widen the VM's 64-bit PCIe window, or turn on Above 4G Decoding in the BIOS."
    " A reset does not help."
)


def _lacks_space(host: Host) -> bool:
    return len({function.get("memory_regions") for function in host.npu["pci"]} - {None}) > 1


def _cannot_load(host: Host) -> bool:
    modules = host.system["software"]["npu_modules"] if "software" in host.system else None
    return bool(modules and (modules["blacklisted"] or modules["is_built"] is False))


def _has_started_no_chip(host: Host) -> bool:
    software, functions = host.system.get("software"), host.npu["pci"]
    if not software or host.npu["devices"] or software["chip_nodes"] != 0:
        return False
    # npu-modules names that cause.
    is_stale = software["npu_modules"] and software["npu_modules"]["stale"]
    return bool(functions) and all(function["driver"] for function in functions) and not is_stale


def _with_guests(host: Host) -> int:
    """Counts the host's own NPUs together with those that it has set aside for VMs."""
    count = len(host.npu["devices"])
    per_function = max(count // (len(host.npu["pci"]) or 1), 1)
    return count + per_function * len(host.npu.get("passed_through", ()))


def _gone(host: Host) -> tuple[int, ...]:
    """Returns the chips that have an address in hccn.conf, and that the driver does not list."""
    return tuple(sorted(key for key, port in host.stored_ports.items() if key not in host.chips and is_addressed(port)))


def _lost(host: Host, count: int) -> tuple[int, ...]:
    """Returns the physical ids of the `count` lost chips, or none where the host's files leave a doubt."""
    nodes = (re.match(r"/dev/davinci(\d+):", error) for error in host.errors("pci"))
    is_physical = host.generation and host.generation.node_id == "physical_id"
    ids = tuple(int(node[1]) for node in nodes if node and is_physical) or _gone(host)
    return ids if len(ids) == count else ()


@RULES.for_host(
    "npu-not-in-driver", _RESEAT, remedy="reboot", cites=OF_NPUS, finds=HARDWARE, reads=("npu.pci", "npu.devices")
)
def _not_in_driver(host: Host) -> Outcome:
    """An NPU is on the PCI bus, but the driver does not list it."""
    errors, fix = host.errors("pci"), _WIDEN if _lacks_space(host) else None
    yield from lacking("its PCI address", (it for it in host.npu["devices"] if host.npu["pci"] and not it["bus_id"]))
    lost = _lost(host, len(errors)) if errors else ()
    # A chip that then leaves the bus too has not come back.
    awaits = (("NPUs", len(host.npu["devices"]) + len(lost)),) if lost else ()
    for error in errors:
        yield Hit("An NPU is on the PCI bus but not in the driver", error, fix=fix, devices=lost, awaits=awaits)
    unbound = [function["bus_id"] for function in host.npu["pci"] if not function["driver"]]
    if unbound and not host.npu["source"]:
        fix = "Reboot. If that does not load the driver, build it again for the running kernel."
        remedy: Remedy = "reboot"
        if not host.npu["installed_driver_version"]:
            # An upgrade that failed has left the folder, and install leaves such a host alone.
            playbook = "rollout" if host.npu["install_path"] else "install"
            fix, remedy = f"Install the NPU driver with the playbook npufleet.ascend.{playbook}.", None
        elif _cannot_load(host):
            fix, remedy = "Follow the fix of npu-modules. A reboot alone does not load the driver.", None
        yield Hit("No driver is bound to the NPUs", listed(unbound), fix=fix, remedy=remedy)


@RULES.for_host(
    "npu-count", _RESEAT, remedy="reboot", cites=OF_NPUS, finds=HARDWARE, declared=("npufleet_expect.npu_count",)
)
def _count(host: Host) -> Outcome:
    """Fewer NPUs than `npufleet_expect.npu_count`. Without it, warns of a number that no product has."""
    expected, count = host.expected["npu_count"], len(host.npu["devices"])
    found = f"physical ids {listed(host.chips)}"
    if host.errors("listing"):
        if expected is not None:
            yield unconfirmed("The expected number of NPUs", host.errors("listing"))
    elif expected is None and not host.has_npus:
        return
    elif expected is None:
        yield LeftOut("npufleet_expect.npu_count is not set, so a chip that left the PCI bus can go unnoticed")
        usual = host.generation.usual_counts if host.generation else ()
        if usual and _with_guests(host) not in usual and not host.errors("pci"):
            yield Hit("The number of NPUs is unusual for the generation", f"{count} NPUs: {found}", WARN)
    elif count < expected:
        yield Hit(
            "There are fewer NPUs than expected",
            f"{count} of {expected}: {found}",
            devices=_lost(host, expected - count),
        )
    elif count > expected:
        yield Hit("There are more NPUs than expected", f"{count}, not {expected}", WARN, "Correct npufleet_expect.")


@RULES.for_fleet(
    "npu-missing",
    f"{_RESEAT} If it is meant, set npufleet_expect.npu_count.",
    remedy="reboot",
    cites=OF_NPUS,
    finds=HARDWARE,
    needs_peers=True,
    about=any_host,
    declared=("npufleet_expect.generation",),
)
def _missing(hosts: Sequence[Host]) -> FleetOutcome:
    """Without `npufleet_expect.npu_count`: the host's own files name NPUs that are gone, it had more at its last gate,
    or like hosts have more. Where only the peers say so, and the number is one that the product can have, it warns."""
    counts: dict[object, Counter[int]] = defaultdict(Counter)
    for host in probed(hosts):
        for build in _builds(host):
            counts[build][_with_guests(host)] += 1
    for host in probed(hosts):
        is_declared = host.expected["npu_count"] is not None or host.expected["generation"] == "none"
        if is_declared or host.errors("listing", "pci") or not host.npu["install_path"]:
            continue
        count, build = _with_guests(host), _builds(host)[-1]
        usual, peers = max(counts[build].items(), key=lambda entry: entry[::-1])
        hit = partial(Hit, awaits=(("NPUs", len(host.npu["devices"]) + 1),))
        serials = {chip.get("serial") for chip in host.npu["devices"]} - {None}
        remains = list(_remains(host))
        if remains:
            evidence = listed(remains, separator="; ")
            yield host, hit("NPUs that the host's own files name are gone", evidence, devices=_gone(host))
        elif count < len(host.had_npus) and serials.intersection(host.had_npus):
            # Only this gate can see it, so it is remembered whatever the run's policy.
            evidence = f"{count} of {len(host.had_npus)}"
            yield host, hit("The host has fewer NPUs than at its last gate", evidence, until=host.read_at)
        elif count < usual:
            is_odd = count and host.generation and count not in host.generation.usual_counts
            evidence = f"{count} NPUs, but {peers} like hosts have {usual}"
            yield host, hit("The host has fewer NPUs than its peers", evidence, FAIL if is_odd else WARN)


def _builds(host: Host) -> list[object]:
    """Returns the keys that group like hosts: the driver and HCAs, and for a host with NPUs also its board."""
    board = next((chip["board_id"] for chip in host.npu["devices"]), None)
    return [(host.npu["installed_driver_version"], *host.hcas), *([(host.product, board)] if host.has_npus else [])]


def _remains(host: Host) -> Iterator[str]:
    gone, lent = _gone(host), len(host.npu.get("passed_through", ()))
    # On a generation without such ports the file is another machine's, which hccn-generation reports.
    if len(gone) > lent and len(host.chips) == len(host.npu["devices"]) and (not host.has_npus or has_roce_ports(host)):
        yield f"{conf.PATH} has addresses for NPU {listed(gone)}"
    if not (host.has_npus or lent) and host.npu["ranktable"]["present"]:
        yield f"there is a driver and {host.npu['ranktable']['path']}, and no NPU"


@RULES.for_host(
    "npu-device-node",
    "Reload the driver or reboot, so that it makes the node again.",
    reads=("npu.devices.node", "npu.container_paths"),
    fixed_by=("driver",),
    remedy="reboot",
    cites=OF_NPUS,
    warns_of_lesser=True,
)
def _device_node(host: Host) -> Outcome:
    """A listed chip has no `/dev/davinciN`, or there is no `/dev/davinci_manager`. Another shared node warns.
    It also fails where no chip answers, and the loaded driver has made no node."""
    if _has_started_no_chip(host):
        fix = "Remove the cause that the driver's own errors name. Otherwise install the driver again, and reboot."
        yield Hit("The driver has started no NPU", "it is bound to the NPUs, and there is no /dev/davinciN", fix=fix)
    nodes = {chip["node"]: ids_of(chip) for chip in host.npu["devices"] if chip["node"]}
    if not nodes:
        return
    for node in (*nodes, MANAGER):
        if node not in host.npu["container_paths"]["nodes"]:
            yield Hit("A device node is missing", f"{node} does not exist", devices=nodes.get(node, ()))
    usual = host.generation.usual_nodes if host.generation else ()
    for name in usual:
        if f"/dev/{name}" not in host.npu["container_paths"]["nodes"]:
            yield Hit("A shared device node is missing", f"/dev/{name} does not exist", WARN)


def _numbers(version: str | None) -> tuple[int, ...] | None:
    """Returns the first three numbers of a version, since firmware ranges have no more."""
    match = re.match(r"(\d+)\.(\d+)\.(\d+)", version or "")
    return tuple(map(int, match.groups())) if match else None


def _fits(host: Host, version: str | None) -> bool | None:
    ranges = [(_numbers(low), _numbers(high)) for low, high in host.npu["compatible_firmware"]]
    bounds, numbers = [(low, high) for low, high in ranges if low and high], _numbers(version)
    return any(low <= numbers <= high for low, high in bounds) if numbers and bounds else None


def _firmware_read(host: Host) -> Examined:
    """Lists the chips whose own firmware was read. The version on disk proves nothing about a chip."""
    for key, chip in host.chips.items():
        if chip["firmware_version"] or chip["firmware_compatible"] is not None:
            yield key, "the firmware"


@RULES.for_host(
    "npu-firmware",
    "Install the firmware that belongs to this driver's release, and reboot.",
    reads=("npu.devices", "npu.compatible_firmware"),
    examines=_firmware_read,
    fixed_by=("driver", "firmware"),
)
def _firmware(host: Host) -> Outcome:
    """The driver says that a chip's firmware does not match it. Where it cannot say, or no chip answers, its
    version.info decides."""
    installed = host.npu["firmware_version"]
    if host.has_npus and not host.npu["devices"] and _fits(host, installed) is False:
        ranges = listed(" to ".join(bounds) for bounds in host.npu["compatible_firmware"])
        evidence = (
            f"no chip answers: firmware {installed}, but driver {host.npu['installed_driver_version']} takes {ranges}"
        )
        yield Hit("Driver and firmware are incompatible", evidence, codes=("-8005",))
    for chip in host.npu["devices"]:
        version, compatible = chip["firmware_version"] or installed, chip["firmware_compatible"]
        if compatible is None and not chip["firmware_version"]:
            yield from lacking("the firmware that it runs", [chip])
        compatible = _fits(host, version) if compatible is None else compatible
        if compatible is None:
            yield LeftOut("neither the driver nor its version.info says which firmware fits")
        elif not compatible:
            evidence = f"{part_of(chip)}: firmware {version}, driver {host.npu['driver_version']}"
            yield Hit("Driver and firmware are incompatible", evidence, devices=ids_of(chip))


@RULES.for_host(
    "npu-expected",
    "Bring the host to its group's state, or correct its group or npufleet_expect.",
    fixed_by=("driver", "firmware"),
    declared=tuple(f"npufleet_expect.{key}" for key in _EXPECTED),
)
def _expected(host: Host) -> Outcome:
    """The generation, chip, loaded driver or running firmware is not what `npufleet_expect` asks for."""
    if host.has_npus and not any(map(host.expected.get, _EXPECTED)):
        yield LeftOut("npufleet_expect names no generation, chip or version")
    chips, on_disk = host.npu["devices"], host.npu["firmware_version"]
    if host.expected.get("firmware_version"):
        yield from lacking("the firmware that it runs", (chip for chip in chips if not chip["firmware_version"]))
    # Each value, with the chips that it is of.
    found: dict[str, list[tuple[str | None, tuple[int, ...]]]] = {
        "generation": [(host.npu["generation"], ())],
        "chip": [(chip["name"], ids_of(chip)) for chip in chips],
        "driver_version": [(host.npu["driver_version"], ())],
        "firmware_version": [(chip["firmware_version"] or on_disk, ids_of(chip)) for chip in chips],
    }
    for key, own in found.items():
        expected = str(host.expected.get(key) or "")
        wanted = re.sub(r"^v(?=\d)", "", expected.lower())
        wrong = [ids for value, ids in own or [(None, ())] if str(value).lower() != wanted]
        if expected and wrong:
            values = listed(sorted({value or "unknown" for value, __ in own})) if own else "unknown"
            message = f"The {key.replace('_', ' ')} is not the expected {expected}"
            yield Hit(message, f"found {values}", devices=tuple(chain(*wrong)))
    minimum, loaded = host.expected["min_driver_version"], host.npu["driver_version"]
    if minimum and release_of(loaded or "") < release_of(minimum):
        yield Hit(f"The driver is older than the required {minimum}", f"found {loaded or 'none'}")
