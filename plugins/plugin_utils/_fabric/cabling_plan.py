"""A cabling plan, as a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re
import unicodedata

from ...module_utils._host.files import without_bom

Plan = dict[tuple[str, int], tuple[str, str]]

_COLUMNS = {
    "host": ("host", "hostname", "server", "node"),
    "npu": ("npu", "npuid", "physicalid"),
    "switch": ("switch", "switchname", "leaf"),
    "port": ("port", "switchport", "interface"),
}


def _header(cells: list[str]) -> list[int] | None:
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    found = [[index for index, name in enumerate(names) if name in aliases] for aliases in _COLUMNS.values()]
    return [indexes[0] for indexes in found] if all(len(indexes) == 1 for indexes in found) else None


def parse_plan(source: str, text: str) -> Plan:
    if "\0" in text or "\ufffd" in text:
        raise ValueError(f"{source} is not UTF-8 text; save it as CSV UTF-8")
    # Chinese input methods type full-width digits and commas.
    text = unicodedata.normalize("NFKC", without_bom(text))
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise ValueError(f"{source} line {reader.line_num}: {error}") from None
        # Title rows may stand above the header.
        for position, (_, cells) in enumerate(rows):
            columns = _header(cells)
            if columns:
                return _entries(source, rows[position + 1 :], columns)
    raise ValueError(f"{source} has no header row with each of the columns {', '.join(_COLUMNS)} once")


def _entries(source: str, rows: list[tuple[int, list[str]]], columns: list[int]) -> Plan:
    plan: Plan = {}
    lines: dict[object, int] = {}
    for number, cells in rows:
        host, npu, switch, port = values = [cells[index] if index < len(cells) else "" for index in columns]
        if not any(values) or cells[0].startswith("#") or _header(cells):
            continue
        physical_id = re.fullmatch(r"(?i)(?:npu ?)?([0-9]{1,3})(?:[.,]0+)?", npu)
        if not all(values) or not physical_id:
            cause = (
                f"npu is {npu!r}, not a physical id" if all(values) else f"{list(_COLUMNS)[values.index('')]} is empty"
            )
            raise ValueError(f"{source} line {number}: {cause}")
        if re.fullmatch(r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?-[A-Z][a-z]{2}", port):
            raise ValueError(f"{source} line {number}: port {port!r} looks like a date; format the column as text")
        end = (host.lower(), int(physical_id[1]))
        for key, what in ((end, f"{host} NPU {end[1]}"), (same_port(switch, port), f"{switch} {port}")):
            if lines.setdefault(key, number) != number:
                raise ValueError(f"{source} line {number}: {what} is also on line {lines[key]}")
        plan[end] = (switch, port)
    if not plan:
        raise ValueError(f"{source} has no rows below its header")
    return plan


def same_port(switch: str, port: str) -> tuple[str, str]:
    """People and switches differ in case and in spaces."""
    return switch.lower(), "".join(port.lower().split())
