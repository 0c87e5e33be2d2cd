"""Reads the chips through npu-smi, into the same record as DCMI."""

from __future__ import annotations

from typing import Sequence, TypeVar

from .._facts.npu import Chip
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner
from . import generations, smi_output
from .chips import chip_label, new_chip, super_pod
from .generations import Generation
from .install import Install
from .smi_tool import NpuSmi, address_of

Value = TypeVar("Value")


def read_chips(
    runner: Runner,
    install: Install,
    generation: Generation | None,
    node_numbers: Sequence[int],
    gaps: Gaps,
    health: bool,
) -> tuple[str | None, list[Chip]]:
    """Returns the loaded driver's version and the chips."""
    program = runner.files.required_program(*install.npu_smi_paths)
    smi = NpuSmi(runner, program, gaps)
    overview = smi.ask(smi_output.parse_overview)
    chips = {(chip["card_id"], chip["chip_id"]): chip for chip in overview.chips}
    generation = generation or generations.by_chip_name(overview.chips[0]["name"])

    unmapped = "`npu-smi info -m` does not list the chip"
    try:
        for ids in smi.ask(smi_output.parse_map, "-m"):
            chip = chips.setdefault((ids["card_id"], ids["chip_id"]), new_chip(ids["card_id"], ids["chip_id"]))
            for key in ("logic_id", "physical_id"):
                if ids[key] is not None:
                    chip[key] = ids[key]
    except Refusal as error:
        unmapped = str(error)
    if generation and not generation.has_cards:
        for chip in chips.values():
            chip["logic_id"] = chip["card_id"]
    node_id = generation.node_id if generation else "physical_id"
    if node_id == "physical_id" and any(chip["physical_id"] is None for chip in chips.values()):
        _find_physical_ids(runner, smi, chips, node_numbers, gaps)

    for address, chip in chips.items():
        _report_blanks(chip, node_id, unmapped, address in overview.off_pci, gaps)
    if overview.driver_version is None:
        gaps.error("chip", "loaded driver version", "`npu-smi info` shows no Version")
    runner.each(lambda chip: _add_details(smi, chip, generation, gaps, health), chips.values())
    if health:
        _add_signs(runner, smi, list(chips.values()), generation, gaps)
    return overview.driver_version, list(chips.values())


def _report_blanks(chip: Chip, node_id: str, unmapped: str, is_off_pci: bool, gaps: Gaps) -> None:
    label = chip_label(chip)
    for space in ("logic_id", "physical_id"):
        if chip[space] is None:
            has_no_node = space == node_id == "physical_id"
            cause = "npu-smi does not map it to any /dev/davinciN" if has_no_node else unmapped
            gaps.error("listing" if space == node_id else "chip", f"{label} {space}", cause)
    for name in ("name", "health", "memory_mib", "bus_id"):
        if chip[name] is None and not (name == "bus_id" and is_off_pci):
            gaps.error("chip", f"{label} {name}", "`npu-smi info` shows no known value")


def _add_signs(runner: Runner, smi: NpuSmi, chips: list[Chip], generation: Generation | None, gaps: Gaps) -> None:
    from .smi_health import SmiSigns

    def read_card(card_id: int) -> None:
        """Reads the card's chips in turn, since most answers hold them all."""
        for chip in chips:
            if generation and chip["card_id"] == card_id:
                SmiSigns(smi, chip, generation, gaps).add_to_chip()

    runner.each(read_card, sorted({chip["card_id"] for chip in chips}))


def _find_physical_ids(
    runner: Runner, smi: NpuSmi, chips: dict[tuple[int, int], Chip], node_numbers: Sequence[int], gaps: Gaps
) -> None:
    """Sets the physical ids. Before A3 no table shows them, but `phyid-remap` names the chip behind a node."""

    def chip_behind(number: int) -> Chip | None:
        try:
            fields = smi.ask(smi_output.parse_fields, "-t", "phyid-remap", "-p", number)
        except Refusal:
            # An old npu-smi or a node without a chip. What stays unknown below becomes an error.
            return None
        card_id, chip_id = (smi_output.whole_number(fields.get(key)) for key in ("NPU ID", "Chip ID"))
        return None if card_id is None or chip_id is None else chips.get((card_id, chip_id))

    for number, chip in zip(node_numbers, runner.each(chip_behind, node_numbers)):
        if chip:
            chip["physical_id"] = number

    # Another id space stands in only where it fits the device nodes and every answer above.
    nodes = set(node_numbers)
    if all(chip["physical_id"] is not None for chip in chips.values()):
        return
    for space in ("card_id", "logic_id"):
        ids = [chips[address][space] for address in sorted(chips)]
        known = {number for number in ids if number is not None}
        # Physical ids rise with card and chip, so ids that do not are another order.
        fits = nodes and ids == sorted(known) and (known <= nodes or nodes <= known)
        if fits and all(chip["physical_id"] in (None, chip[space]) for chip in chips.values()):
            for chip in chips.values():
                chip["physical_id"] = chip[space]
            gaps.skip("chip", "physical_id", f"this npu-smi shows none; each {space} fits a device node, and stands in")
            return


def _add_details(smi: NpuSmi, chip: Chip, generation: Generation | None, gaps: Gaps, health: bool) -> None:
    label = chip_label(chip)
    card, own = ["-i", chip["card_id"]], address_of(chip, generation)

    def either(name: str, near: Value | None, far: Value | None) -> Value | None:
        if near is None and far is None:
            gaps.skip("chip", f"{label} {name}", "npu-smi does not report it")
        return far if near is None else near

    is_detailed = generation and generation.detailed_board
    board = closer = smi.detail(f"{label} board", smi_output.parse_board, "-t", "board", *card)
    if board:
        missing = {name for name, value in board.items() if value is None}
        if own != card and (chip["chip_id"] or missing - (set() if is_detailed else {"mainboard_id", "npu_name"})):
            closer = smi.detail(f"{label} board", smi_output.parse_board, "-t", "board", *own)
        closer = closer or board
        chip["board_id"] = either("board_id", closer["board_id"], board["board_id"])
        chip["firmware_version"] = either("firmware_version", closer["firmware_version"], board["firmware_version"])
        chip["firmware_compatible"] = either(
            "firmware_compatible", closer["firmware_compatible"], board["firmware_compatible"]
        )
        if is_detailed:
            chip["mainboard_id"] = either("mainboard_id", closer["mainboard_id"], board["mainboard_id"])
            chip["npu_name"] = either("npu_name", closer["npu_name"], board["npu_name"])

    # A code of the lowest severity leaves the health OK.
    if chip["health"] == "OK" and not health:
        chip["error_codes"] = []
    else:
        chip["error_codes"] = smi.detail(f"{label} error_codes", smi_output.parse_error_codes, "-t", "health", *own)
    # The table also says "No running processes" after a query that failed.
    if not chip["pids"]:
        chip["pids"] = smi.detail(f"{label} pids", smi_output.parse_pids, "-t", "proc-mem", *own)
    if generation and generation.super_pod_fields:
        fields = generation.super_pod_fields
        chip["super_pod"] = smi.detail(
            f"{label} super_pod",
            lambda text: super_pod(smi_output.parse_super_pod(text), fields, chip["mainboard_id"]),
            *("-t", "spod-info", *own),
        )
