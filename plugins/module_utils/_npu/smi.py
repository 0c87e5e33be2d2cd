"""Reads the chips through npu-smi, into the same record as DCMI."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from .._host.errors import Facts, Gaps, HostError, excerpt
from .._host.tools import Runner, UnresponsiveError
from . import generations, smi_output
from .chips import chip_label, new_chip, super_pod
from .generations import Generation
from .install import Install

_BUSY = ("because the device is used",)
# The second is what a release answers to a type that it does not know.
_UNSUPPORTED = ("does not support", "Error parameter of -t")


class _UnsupportedError(HostError):
    """The product lacks the query."""


class _NpuSmi:
    def __init__(self, runner: Runner, program: str, gaps: Gaps) -> None:
        self._runner, self._program, self._gaps = runner, program, gaps
        self._stuck: UnresponsiveError | None = None

    def ask(self, parse: Callable[[str], Any], *arguments: object) -> Any:
        if self._stuck:
            raise self._stuck
        try:
            answer = self._runner.run(self._program, ["info", *arguments], _BUSY)
        except UnresponsiveError as error:
            self._stuck = error
            raise
        if any(phrase in answer.text for phrase in _UNSUPPORTED):
            raise _UnsupportedError(excerpt(answer.text))
        if answer.status:
            raise answer.failure()
        try:
            return parse(answer.stdout)
        except (ValueError, KeyError) as error:
            raise HostError(f"{answer.unknown()} ({error})") from error

    def detail(self, what: str, parse: Callable[[str], Any], *arguments: object) -> Any:
        try:
            return self.ask(parse, *arguments)
        except _UnsupportedError as error:
            self._gaps.skip("chip", what, error)
        except HostError as error:
            self._gaps.error("chip", what, error)
        return None


def read_chips(
    runner: Runner, install: Install, generation: Generation | None, node_numbers: Sequence[int], gaps: Gaps
) -> tuple[str | None, list[Facts]]:
    """The loaded driver's version and the chips."""
    program = runner.files.program(*install.npu_smi_paths)
    if program is None:
        raise HostError(f"there is no {install.npu_smi_paths[0]}")
    smi = _NpuSmi(runner, program, gaps)
    overview: smi_output.Overview = smi.ask(smi_output.parse_overview)
    chips = {(chip["card_id"], chip["chip_id"]): chip for chip in overview.chips}
    generation = generation or generations.by_chip_name(overview.chips[0]["name"])

    unmapped = "`npu-smi info -m` does not list the chip"
    try:
        for ids in smi.ask(smi_output.parse_map, "-m"):
            chip = chips.setdefault((ids["card_id"], ids["chip_id"]), new_chip(ids["card_id"], ids["chip_id"]))
            chip.update({name: value for name, value in ids.items() if value is not None})
    except HostError as error:
        unmapped = str(error)
    for chip in chips.values() if generation and not generation.has_cards else ():
        chip["logic_id"] = chip["card_id"]
    node_id = generation.node_id if generation else "physical_id"
    if node_id == "physical_id" and any(chip["physical_id"] is None for chip in chips.values()):
        _find_physical_ids(runner, smi, chips, node_numbers, gaps)

    for address, chip in chips.items():
        label = chip_label(chip)
        for name, cause in (("logic_id", unmapped), ("physical_id", "npu-smi does not map it to any /dev/davinciN")):
            if chip[name] is None:
                gaps.error(
                    "listing" if name == node_id else "chip", f"{label} {name}", cause if name == node_id else unmapped
                )
        for name in ("name", "health", "memory_mib", "bus_id"):
            if chip[name] is None and not (name == "bus_id" and address in overview.off_pci):
                gaps.error("chip", f"{label} {name}", "`npu-smi info` shows no known value")
    if overview.driver_version is None:
        gaps.error("chip", "loaded driver version", "`npu-smi info` shows no Version")
    runner.each(lambda chip: _add_details(smi, chip, generation, gaps), chips.values())
    return overview.driver_version, list(chips.values())


def _find_physical_ids(
    runner: Runner, smi: _NpuSmi, chips: dict[tuple[int, int], Facts], node_numbers: Sequence[int], gaps: Gaps
) -> None:
    """Before A3 no table shows the physical id, but `phyid-remap` names the chip behind a device node."""

    def chip_behind(number: int) -> Facts | None:
        try:
            fields = smi.ask(smi_output.parse_fields, "-t", "phyid-remap", "-p", number)
            return chips[int(fields["NPU ID"]), int(fields["Chip ID"])]
        except (HostError, KeyError, ValueError):
            # An old npu-smi or a node without a chip. What stays unknown below becomes an error.
            return None

    for number, chip in zip(node_numbers, runner.each(chip_behind, node_numbers)):
        if chip:
            chip["physical_id"] = number

    # Another id space stands in only where it fits the device nodes and every answer above.
    nodes = set(node_numbers)
    for space in ("card_id", "logic_id") if any(chip["physical_id"] is None for chip in chips.values()) else ():
        ids = [chips[address][space] for address in sorted(chips)]
        # Physical ids rise with card and chip, so ids that do not are another order.
        fits = nodes and None not in ids and ids == sorted(set(ids)) and (set(ids) <= nodes or nodes <= set(ids))
        if fits and all(chip["physical_id"] in (None, chip[space]) for chip in chips.values()):
            for chip in chips.values():
                chip["physical_id"] = chip[space]
            gaps.skip("chip", "physical_id", f"this npu-smi shows none; each {space} fits a device node, and stands in")
            return


def _add_details(smi: _NpuSmi, chip: Facts, generation: Generation | None, gaps: Gaps) -> None:
    label = chip_label(chip)
    card = ["-i", chip["card_id"]]
    own = card if generation and not generation.has_cards else [*card, "-c", chip["chip_id"]]

    wanted = ["board_id", "firmware_version", "firmware_compatible"]
    if generation and generation.detailed_board:
        wanted += ["mainboard_id", "npu_name"]
    board = smi.detail(f"{label} board", smi_output.parse_board, "-t", "board", *card)
    if board:
        if own != card and (chip["chip_id"] or any(board[name] is None for name in wanted)):
            closer = smi.detail(f"{label} board", smi_output.parse_board, "-t", "board", *own) or {}
            board.update({name: value for name, value in closer.items() if value is not None})
        for name in wanted:
            chip[name] = board[name]
            if board[name] is None:
                gaps.skip("chip", f"{label} {name}", "npu-smi does not report it")

    if chip["health"] == "OK":
        chip["error_codes"] = []
    else:
        chip["error_codes"] = smi.detail(f"{label} error_codes", smi_output.parse_error_codes, "-t", "health", *own)
    if chip["pids"] is None:
        chip["pids"] = smi.detail(f"{label} pids", smi_output.parse_pids, "-t", "proc-mem", *own)
    if generation and generation.super_pod_fields:
        fields = generation.super_pod_fields
        chip["super_pod"] = smi.detail(
            f"{label} super_pod",
            lambda text: super_pod(smi_output.parse_super_pod(text), fields, chip["mainboard_id"]),
            *("-t", "spod-info", *own),
        )
