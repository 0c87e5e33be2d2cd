"""Reads every chip through libdcmi and prints one JSON document. A wedged driver takes only this process."""

from __future__ import annotations

import ctypes
import json
import os
import resource
from contextlib import suppress
from typing import TYPE_CHECKING, Callable, TypeVar

from .._facts.common import WithGaps
from .._facts.npu import Chip
from .._host.errors import Gaps, our_bug
from . import generations
from .chips import HEALTH_STATES, chip_label, new_chip, super_pod
from .dcmi_abi import Address, BoardInfo, Dcmi, DcmiError, DcmiV2, PcieInfo, text_of
from .generations import Generation

if TYPE_CHECKING:
    from .link_counters import FromDcmi

_COMPATIBILITY = {1: True, 2: False}
# hccn_tool makes the same call of the driver, and has these words for its answers.
_NET_HEALTH = (
    *("Success", "Socket fail", "Receive timeout", "Unreachable", "Time exceeded"),
    *("Fault", "Init", "Thread error", "Detect ip set", "Unknown"),
)


Value = TypeVar("Value")


class Listing(WithGaps):
    driver_version: str | None
    chips: list[Chip]
    # By physical id, which JSON turns into text.
    net_health: dict[str, str]
    links: dict[str, FromDcmi]


def main(
    library_path: str, generation_name: str, load: type[ctypes.CDLL] = ctypes.CDLL, health_until: float | None = None
) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The library logs to standard output.
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        try:
            report = _report(load, library_path, generations.BY_NAME.get(generation_name), health_until)
        except Exception as error:  # noqa: BLE001
            report = {"failed": our_bug(error)}
        json.dump(report, output)


def _report(
    load: type[ctypes.CDLL], library_path: str, generation: Generation | None, health_until: float | None
) -> Listing | dict[str, str]:
    try:
        library = load(library_path)
    except OSError as error:
        return {"unusable": str(error)}
    refusals = []
    for interface in (Dcmi, DcmiV2):
        try:
            dcmi = interface(library)
            return _read_host(dcmi, dcmi.cards(), generation, health_until)
        except DcmiError as error:
            refusals.append(error)
    faults = [error for error in refusals if not error.unsupported]
    return {"failed": str(faults[0])} if faults else {"unusable": str(refusals[0])}


def _read_host(dcmi: Dcmi, cards: list[int], generation: Generation | None, health_until: float | None) -> Listing:
    gaps = Gaps()
    chips, net_health = [], {}
    for card in cards:
        try:
            addresses = dcmi.addresses(card)
        except DcmiError as error:
            gaps.error("listing", f"card {card}", error)
            continue
        for address in filter(dcmi.is_npu, addresses):
            chip = _read_chip(dcmi, address, generation, gaps)
            chips.append(chip)
            known = generation or generations.by_chip_name(chip["name"])
            if known and known.fabric == generations.ROCE:
                # It only saves a launch: without it, hccn_tool is asked and says what is wrong.
                with suppress(DcmiError):
                    state = dcmi.fill("device_network_health", address).value
                    if state < len(_NET_HEALTH):
                        net_health[str(chip["physical_id"])] = _NET_HEALTH[state]
    try:
        version = dcmi.text("driver_version") or None
    except DcmiError as error:
        version = None
        (gaps.skip if error.unsupported else gaps.error)("chip", "loaded driver version", error)
    links = {} if health_until is None else _add_signs(dcmi, chips, generation, health_until, gaps)
    return {"driver_version": version, "chips": chips, "net_health": net_health, "links": links, **gaps.as_facts()}


def _add_signs(
    dcmi: Dcmi, chips: list[Chip], generation: Generation | None, deadline: float, gaps: Gaps
) -> dict[str, FromDcmi]:
    """Returns what it has learnt of the chips' links."""
    from .dcmi_health import DcmiSigns
    from .link_counters import read_links

    links = {}
    for chip in chips:
        known = generation or generations.by_chip_name(chip["name"])
        if known:
            DcmiSigns(dcmi, deadline, chip, known, gaps).add_to_chip()
            links[str(chip["physical_id"])] = read_links(dcmi, deadline, chip, known)
    return links


def _read_chip(dcmi: Dcmi, address: Address, generation: Generation | None, gaps: Gaps) -> Chip:
    chip = new_chip(*(*address, 0)[:2])

    def read(field: str, reader: Callable[[], Value], optional: bool = False, area: str = "chip") -> Value | None:
        try:
            return reader()
        except DcmiError as error:
            (gaps.skip if optional and error.unsupported else gaps.error)(area, f"{chip_label(chip)} {field}", error)
            return None

    chip["logic_id"] = read("logic_id", lambda: dcmi.logic_id(address), area="listing")
    chip["physical_id"] = read("physical_id", lambda: dcmi.physical_id(address), area="listing")
    info = read("name", lambda: dcmi.chip_info(address))
    chip["name"] = text_of(info.name) if info else None
    health = read("health", lambda: dcmi.fill("device_health", address).value)
    if health is not None and health < len(HEALTH_STATES):
        chip["health"] = HEALTH_STATES[health]
    elif health is not None:
        gaps.error("chip", f"{chip_label(chip)} health", f"the driver does not know it (state {health:#x})")
    chip["error_codes"] = read("error_codes", lambda: [f"{code:04X}" for code in dcmi.error_codes(address)], True)
    chip["memory_mib"], chip["memory_used_mib"] = read("memory", lambda: dcmi.memory(address)) or (None, None)
    chip["pids"] = read("pids", lambda: dcmi.pids(address), True)
    pcie = read("bus_id", lambda: dcmi.fill(dcmi.pcie_function, address, PcieInfo), True)
    if pcie and pcie.vendor:
        chip["bus_id"] = f"{pcie.domain:04x}:{pcie.bus:02x}:{pcie.slot:02x}.{pcie.function:x}"
    chip["board_id"] = read("board_id", lambda: dcmi.fill("device_board_info", address, BoardInfo).board_id, True)
    compatibility = read("firmware_compatible", lambda: dcmi.fill("device_compatibility", address).value, True)
    chip["firmware_compatible"] = _COMPATIBILITY.get(compatibility or 0)
    if compatibility is not None and compatibility not in _COMPATIBILITY:
        gaps.skip("chip", f"{chip_label(chip)} firmware_compatible", "the driver does not know")

    generation = generation or generations.by_chip_name(chip["name"])
    if generation is None:
        return chip
    component, pod_fields = generation.firmware_component, generation.super_pod_fields
    chip["firmware_version"] = read(
        "firmware_version", lambda: dcmi.text("device_component_static_version", *address, component), True
    )
    if generation.detailed_board:
        chip["npu_name"] = (info and text_of(info.npu_name)) or None
        chip["mainboard_id"] = read("mainboard_id", lambda: dcmi.fill("mainboard_id", address).value, True)
    if pod_fields:
        chip["super_pod"] = read(
            "super_pod", lambda: super_pod(dcmi.super_pod(address), pod_fields, chip["mainboard_id"]), True
        )
    return chip
