"""A table for a spreadsheet, with what it lacks."""

from __future__ import annotations

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Union

from ...module_utils._host.errors import excerpt
from ...module_utils._host.files import BYTE_ORDER_MARK
from .._fabric.cabling_plan import marked

Cell = Union[str, float, None]
# Far more than a name in LLDP can have, and less than a spreadsheet takes.
_MAX_CHARACTERS = 2000


class Sheet:
    def __init__(self, columns: Sequence[str]) -> None:
        self._rows: list[Sequence[Cell]] = [columns]
        self.count = 0
        # The hosts of each remark for the summary.
        self.remarks: dict[str, list[str]] = defaultdict(list)
        # The hosts of which something that should have answered did not.
        self.unread: set[str] = set()
        # The hosts of which the probe did not ask for everything.
        self.unasked: set[str] = set()

    def add(self, cells: Sequence[Cell]) -> None:
        self._rows.append(_marked(cells))
        self.count += 1

    def add_comment(self, host: str, cells: Sequence[Cell]) -> None:
        self._rows.append([f"# {marked(host)}", *_marked(cells)])

    def text(self) -> str:
        stream = io.StringIO()
        csv.writer(stream, lineterminator="\n").writerows(self._rows)
        # Without the mark, Excel reads the file in the system's code page.
        return stream.getvalue() if stream.getvalue().isascii() else BYTE_ORDER_MARK + stream.getvalue()

    def shrunk(self, old_text: str) -> set[str]:
        """Returns the hosts, as `marked` writes them, of which an earlier export has more values."""
        return set(_values_by_host(old_text) - _values_by_host(self.text()))


def _values_by_host(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    with suppress(csv.Error):
        # The first two columns say what a row is about, and the last is a note.
        for row in filter(None, list(csv.reader(io.StringIO(text)))[1:]):
            counts[row[0]] += sum(map(bool, row[2:-1]))
    return counts


def _marked(cells: Sequence[Cell]) -> list[Cell]:
    return [marked(excerpt(cell, _MAX_CHARACTERS)) if isinstance(cell, str) else cell for cell in cells]
