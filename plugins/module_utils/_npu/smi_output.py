"""Parsers for npu-smi. Values are found by their headers, because every release moves the columns."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .._facts.npu import Chip
from .._facts.typed import TypedDict
from .._host.errors import excerpt
from .._host.sysfs import PCI_ADDRESS
from .chips import HEALTH_STATES, new_chip

_NOT_NPUS = ("mcu", "3559")
# What the table shows after a query that failed.
_UNREAD_BUS = "0000:00:00.0"
_MAP_HEADERS = re.compile(r"NPU ID|Slot ID|Chip (?:Logic ID|Phy-ID|Physical ID|ID|Name)|\S+(?: \S+)*")
_SPACED_LABELS = re.compile(r"(?:NPU|Chip) (?:ID|Util\S*)|\S+")
_USAGE = re.compile(r"([0-9]{1,20})/([0-9]{1,20})")


@dataclass
class Overview:
    driver_version: str | None = None
    chips: list[Chip] = field(default_factory=list)
    # (card, chip) of the chips whose Bus-Id is NA.
    off_pci: set[tuple[int, int]] = field(default_factory=set)


class ChipIds(TypedDict):
    card_id: int
    chip_id: int
    logic_id: int | None
    physical_id: int | None


class Board(TypedDict):
    npu_name: str | None
    board_id: int | None
    mainboard_id: int | None
    firmware_version: str | None
    firmware_compatible: bool | None


def whole_number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[0-9]{1,20}", text) else None


def table_rows(text: str) -> list[list[str]]:
    """Returns the cells of each row of a box table; a border is an empty row."""
    lines = (line.strip() for line in text.splitlines())
    return [
        [cell.strip() for cell in line[1:].rstrip("|").split("|")] if line[0] == "|" else []
        for line in lines
        if line[:1] in ("|", "+")
    ]


def parse_overview(text: str) -> Overview:
    rows = table_rows(text)
    start = next((index for index, row in enumerate(rows) if "Health" in row and row[0].startswith("NPU")), None)
    if start is None:
        raise ValueError("there is no table with NPU and Health columns")
    height = next((index for index, row in enumerate(rows[start:]) if not row or row[0][:1].isdigit()), 1)
    headers = rows[start : start + height]
    body = [row for row in rows[start + height :] if row]
    end = next((index for index, row in enumerate(body) if row[0].startswith("NPU")), len(body))
    if end == 0 or end % height:
        raise ValueError(f"the table has {end} rows, but its header gives each chip {height}")

    version = re.search(r"^[^|\n]*\|.*\bVersion\s*:\s*([^\s|]+)", text, re.MULTILINE)
    overview = Overview(version.group(1) if version else None)
    for first in range(0, end, height):
        values: dict[str, str] = {}
        for header, row in zip(headers, body[first : first + height]):
            if len(header) != len(row):
                raise ValueError(f"a row does not fit its header: {excerpt(' | '.join(row))}")
            for labels, cell in zip(header, row):
                values.update(_labelled(labels, cell))
        chip = _chip(values)
        overview.chips.append(chip)
        if values.get("Bus-Id") == "NA":
            overview.off_pci.add((chip["card_id"], chip["chip_id"]))
    if len({(chip["card_id"], chip["chip_id"]) for chip in overview.chips}) != len(overview.chips):
        raise ValueError("the table lists a chip twice")
    _add_processes(overview.chips, body[end:])
    return overview


def _labelled(header: str, cell: str) -> dict[str, str]:
    """Pairs the labels of one header cell with the values below them."""
    values = "/".join(part.strip() for part in cell.split("/")).split()
    for labels in (re.split(r"\s{2,}|(?<=\))\s+", header), _SPACED_LABELS.findall(header)):
        if len(labels) == len(values):
            return dict(zip(labels, values))
    if labels[-1:] == ["Name"] and len(values) > len(labels):
        return dict(zip(labels, cell.split(None, len(labels) - 1)))
    # A blank or unknown column hides the positions, but a usage is still the only value with a slash.
    usage_labels = [label for label in labels if "Usage" in label]
    usages = [value for value in values if "/" in value]
    if usage_labels and len(usage_labels) == len(usages):
        return dict(zip(usage_labels, usages))
    # An id stays first when the value beside it is blank.
    return {labels[0]: values[0]} if values and labels[:1] in (["NPU"], ["Chip"]) else {}


def _ids(values: dict[str, str]) -> tuple[int | None, int | None]:
    card = values.get("NPU", values.get("NPU ID"))
    return whole_number(card), whole_number(values.get("Chip", values.get("Chip ID", "0")))


def _chip(values: dict[str, str]) -> Chip:
    card_id, chip_id = _ids(values)
    if card_id is None or chip_id is None:
        raise ValueError(f"a row has no NPU or chip id: {excerpt(str(values))}")
    chip = new_chip(card_id, chip_id)
    chip["name"] = values.get("Name") if values.get("Name") != "NA" else None
    chip["logic_id"] = whole_number(values.get("Device"))
    chip["physical_id"] = whole_number(values.get("Phy-ID"))
    chip["health"] = values.get("Health") if values.get("Health") in HEALTH_STATES else None
    bus_id = values.get("Bus-Id", "").lower()
    chip["bus_id"] = bus_id if PCI_ADDRESS.fullmatch(bus_id) and bus_id != _UNREAD_BUS else None
    for label in ("HBM-Usage(MB)", "Memory-Usage(MB)"):
        usage = _USAGE.fullmatch(values.get(label, "0/0"))
        # An unreadable HBM column must not pass the DDR size off as the chip's memory.
        if usage is None:
            break
        if int(usage.group(2)):
            chip["memory_used_mib"], chip["memory_mib"] = map(int, usage.groups())
            break
    return chip


def _add_processes(chips: list[Chip], rows: list[list[str]]) -> None:
    """Sets `pids` from the process table. A card that the table does not mention keeps None."""
    header = next((row for row in rows if "process id" in map(str.lower, row)), None)
    if header is None:
        return
    pid_column = [label.lower() for label in header].index("process id")
    found: dict[int, dict[int, set[int]]] = {}
    for row in rows[rows.index(header) + 1 :]:
        idle = re.match(r"No running processes found in NPU (\d+)", row[0])
        if idle:
            found.setdefault(int(idle.group(1)), {})
        elif len(row) > pid_column:
            values: dict[str, str] = {}
            for labels, cell in zip(header[:pid_column], row):
                values.update(_labelled(labels, cell))
            (card_id, chip_id), pid = _ids(values), whole_number(row[pid_column])
            if card_id is not None and chip_id is not None and pid is not None:
                found.setdefault(card_id, {}).setdefault(chip_id, set()).add(pid)
    for chip in chips:
        if chip["card_id"] in found:
            chip["pids"] = sorted(found[chip["card_id"]].get(chip["chip_id"], ()))


def parse_map(text: str) -> list[ChipIds]:
    """Returns the ids of each NPU in the output of `npu-smi info -m`."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    start = next((index for index, line in enumerate(lines) if line.startswith("NPU ID")), None)
    if start is None:
        raise ValueError("there is no header with NPU ID")
    headers = _MAP_HEADERS.findall(lines[start])
    chips: list[ChipIds] = []
    for line in lines[start + 1 :]:
        # The name is the one value that may hold a space.
        row = dict(zip(headers, re.sub(r"\bAscend (?=\S)", "", line).split()))
        card_id, chip_id = _ids(row)
        if card_id is None or chip_id is None or row.get("Chip Name", "").lower() in _NOT_NPUS:
            continue
        chips.append(
            {
                "card_id": card_id,
                "chip_id": chip_id,
                # Without a column of its own, the NPU ID is the logic id.
                "logic_id": whole_number(row.get("Chip Logic ID", str(card_id))),
                "physical_id": whole_number(row.get("Chip Phy-ID", row.get("Chip Physical ID"))),
            }
        )
    return chips


def parse_fields(text: str) -> dict[str, str]:
    """Parses `key : value` lines. The first of a repeated key wins, and NA is no value."""
    fields: dict[str, str] = {}
    for line in text.splitlines():
        key, colon, value = (part.strip() for part in line.partition(":"))
        if key and colon and value not in ("", "NA"):
            fields.setdefault(key, value)
    return fields


def parse_board(text: str) -> Board:
    fields = parse_fields(text)
    if "NPU ID" not in fields:
        raise ValueError("there is no NPU ID")

    def hexadecimal(key: str) -> int | None:
        match = re.match(r"0x[0-9a-fA-F]{1,16}\b", fields.get(key, ""))
        return int(match.group(), 16) if match else None

    return {
        "npu_name": fields.get("NPU Name"),
        "board_id": hexadecimal("Board ID"),
        "mainboard_id": hexadecimal("Main Board ID"),
        "firmware_version": fields.get("Firmware Version"),
        "firmware_compatible": {"OK": True, "NOK": False}.get(fields.get("Compatibility", "")),
    }


def parse_error_codes(text: str) -> list[str]:
    if "Error Code" not in text:
        raise ValueError("there is no Error Code")
    return parse_fields(text).get("Error Code", "").upper().split()


def parse_super_pod(text: str) -> dict[str, int]:
    keys = {"sdid": "SDID", "size": "Super Pod Size", "id": "Super Pod ID"}
    keys.update(server_index="Server Index", type="Super Pod Type", chassis_id="Chassis ID")
    fields = parse_fields(text)
    return {name: int(fields[key]) for name, key in keys.items() if key in fields}


def parse_pids(text: str) -> list[int]:
    pids = sorted({int(pid) for pid in re.findall(r"Process id\s*:\s*(\d+)", text)})
    if not pids and "No process in device" not in text:
        raise ValueError("it names neither a process nor an idle device")
    return pids
