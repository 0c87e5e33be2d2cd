"""A cabling plan, as a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Dict, List, Tuple

from ...module_utils._host.errors import Refusal
from .._fleet.identity import HostNames
from .._fleet.text import printable

Plan = Dict[Tuple[str, int], Tuple[str, str]]
Row = Tuple[int, List[str]]

MAX_MIB = 16
MAX_CHARACTERS = MAX_MIB << 20
# Twice the rows of 4,096 hosts with 16 NPUs, and the columns and rows that a spreadsheet can save.
_MAX_ROWS, _MAX_CELLS, _MAX_LINES = 2 * 65536, 16384, 2**20 + 1
_MAX_HEADER_ROW = _MAX_COLUMNS = 100
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
# What a spreadsheet makes of a port such as 1/1/1 or 1/49, in English or in Chinese.
_DATE = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?-[A-Z][a-z]{2}|[\d年]+月[\d日]*"
    r"|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)-\d\d"
)
# What a spreadsheet would take for a formula, a number, a date, a time, a truth value or an error.
_NOT_TEXT = re.compile(r"""(?i)[-=+@#'"].*|true|false|[-+\d\s.,:/%$€£¥()年月日时分秒]+(?:e[-+]?\d+|[ap]m?)?""")
_MONTH = re.compile(
    r"(?i)jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_COLUMNS = {
    "host": ("host", "hostname", "server", "node"),
    "npu": ("npu", "npuid", "physicalid"),
    "switch": ("switch", "switchname", "leaf"),
    "port": ("port", "switchport", "interface"),
}


def _typed(text: str) -> str:
    """Normalises the full-width characters of Chinese input methods, and drops invisible ones from pasted text."""
    return (text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))).strip()


def _plain(text: str) -> str:
    """Returns a switch's words in a form that a plan can hold."""
    return printable(" ".join(_typed(text).split())).replace("\ufffd", "\\ufffd")


def marked(text: str) -> str:
    """Returns a cell that stays text in a spreadsheet, also in one that splits cells at semicolons."""
    cell = re.sub(r""";(?= ?[-=+@'"])""", ";'", _plain(text))
    return f"'{cell}" if _NOT_TEXT.fullmatch(_MONTH.sub("1", cell)) else cell


def _unmarked(cell: str) -> str:
    return re.sub("^'", "", cell).replace(";'", ";")


def _header(cells: list[str]) -> list[int] | None:
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    found = [[index for index, name in enumerate(names) if name in aliases] for aliases in _COLUMNS.values()]
    return [indexes[0] for indexes in found] if all(len(indexes) == 1 for indexes in found) else None


def _rows(source: str, text: str, delimiter: str) -> Iterator[Row]:
    """Yields each row with the number of its first line."""
    # The last row is this empty line, unless a quote that is never closed has swallowed it.
    reader = csv.reader(chain(io.StringIO(text, newline=""), ["\n"]), delimiter=delimiter, skipinitialspace=True)
    number = following = 1
    try:
        for cells in reader:
            number, following = following, reader.line_num + 1
            if len(cells) > _MAX_CELLS or number > _MAX_LINES:
                raise Refusal(f"{source} line {number}: it is past the limit of {_MAX_CELLS:,} columns or 2^20 lines")
            yield number, cells[:_MAX_COLUMNS]
    except csv.Error as error:
        raise Refusal(f"{source} line {following}: {error}; is a quote left open?") from None
    if cells:
        raise Refusal(f"{source} line {number}: a quote is never closed")


def _cells(cells: list[str], delimiter: str, width: int) -> list[str]:
    """Returns the normalised cells. A full-width comma splits cells only in a row that has too few."""
    typed = list(map(_typed, cells))
    return typed if len(cells) >= width else [part.strip() for cell in typed for part in cell.split(delimiter)]


def parse_plan(source: str, text: str) -> Plan:
    if len(text) > MAX_CHARACTERS:
        raise Refusal(f"{source} is larger than the limit of {MAX_CHARACTERS >> 20} MiB")
    if "\0" in text or "\ufffd" in text:
        raise Refusal(f"{source} is not UTF-8 text; save it as CSV UTF-8")
    refusal = Refusal(f"{source} has no header row with each of the columns {', '.join(_COLUMNS)} once")
    for delimiter in ",;\t|":
        rows = _rows(source, text, delimiter)
        # Title rows may stand above the header.
        headers = (_header(_cells(cells, delimiter, len(_COLUMNS))) for __, cells in islice(rows, _MAX_HEADER_ROW))
        try:
            columns = next(filter(None, headers), None)
        except Refusal as error:
            # With the wrong delimiter, a closing quote can look like an opening one.
            columns, refusal = None, error
        if columns:
            filled = ((number, _cells(row, delimiter, max(columns) + 1)) for number, row in rows if any(row))
            return _entries(source, filled, columns)
    raise refusal


def _entries(source: str, rows: Iterable[Row], columns: list[int]) -> Plan:
    plan: Plan = {}
    lines: dict[object, int] = {}
    for count, (number, cells) in enumerate(rows):
        host, npu, switch, port = values = [cells[index] if index < len(cells) else "" for index in columns]
        physical_id = re.fullmatch(r"(?i)(?:npu ?)?([0-9]{1,3})(?:[.,]0+)?", npu)
        if count >= _MAX_ROWS:
            raise Refusal(f"{source} has more than the limit of {_MAX_ROWS:,} rows")
        # `#2` may as well number a rack, so a row that names a cable is never a comment.
        has_mark = "#" in (cells[0][:1], host[:1])
        if not (all(values) and physical_id) and (not any(values) or has_mark or _header(cells)):
            continue
        if not all(values) or not physical_id:
            cause = (
                f"npu is {npu!r}, not a physical id" if all(values) else f"{list(_COLUMNS)[values.index('')]} is empty"
            )
            raise Refusal(f"{source} line {number}: {cause}")
        if _DATE.fullmatch(port):
            raise Refusal(f"{source} line {number}: port {port!r} looks like a date; format the column as text")
        is_comment = host.startswith("#")
        host, switch, port = map(_unmarked, (host, switch, port))
        end = (host.lower(), int(physical_id[1]))
        for key, what in ((end, f"{host} NPU {end[1]}"), (same_port(switch, port), f"{switch} {port}")):
            # A row that was commented out is reported as one for an unknown host, and clashes with none.
            if not is_comment and lines.setdefault(key, number) != number:
                raise Refusal(f"{source} line {number}: {what} is also on line {lines[key]}")
        plan[end] = (switch, port)
    if not plan:
        raise Refusal(f"{source} has no rows below its header")
    return plan


def rows_by_host(source: str, plan: Plan, names: HostNames) -> tuple[dict[str, dict[int, tuple[str, str]]], list[str]]:
    """Returns the cables by inventory name and physical id, and a line for each name that means no single host."""
    rows: dict[str, dict[int, tuple[str, str]]] = {}
    unused = {}
    for (word, physical_id), cable in plan.items():
        found = names.find(word)
        cause = names.doubt(word)
        if cause:
            unused[word] = f"{source} has rows for {word}, {cause}"
        elif found and rows.setdefault(found[0], {}).setdefault(physical_id, cable) != cable:
            raise Refusal(f"{source} gives {found[0]} NPU {physical_id} two cables, one of them under {word}")
    return rows, list(unused.values())


def same_port(switch: str, port: str) -> tuple[str, str]:
    """Returns a key for the switch port that ignores case and spaces, in which people and switches differ."""
    return _plain(switch).lower(), _plain(port).lower().replace(" ", "")
