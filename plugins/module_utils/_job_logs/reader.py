"""Reduces one log to its events, in constant memory."""

from __future__ import annotations

import re
import time
from collections import deque
from typing import IO, Any, Iterator, NamedTuple, Pattern, cast

from .._host.errors import Refusal
from .account import Event, LogFile
from .fields import compiled, fields_in
from .formats import FORMATS, WRITERS, Format
from .text import DamagedLogError, blocks, records
from .times import time_in

# Without these, a line is its shape. A log repeats a few shapes, so only those are searched for the marks.
_VARYING = b"0123456789abcdefiouxy.-"
_MAX_RECORD = 8192
# Of each kind, this many first events are kept, and as many last ones. A job's output has all its ranks.
_KEPT_OF_PLOG, _KEPT_OF_OUTPUT = 64, 2048
_RECENT = 32
_WHO = ("pid", "thread", "rank")
_ZONE_STEP, _MAX_ZONE = 1800, 26 * 3600


class _Row(NamedTuple):
    format: Format
    shapes: list[bytes]
    pattern: Pattern[str]
    extras: list[Pattern[str]]


def _row(row: Format) -> _Row:
    marks = row.marks.split("|")
    shapes = [mark.encode().translate(None, _VARYING) for mark in marks]
    return _Row(row, shapes, compiled(row.pattern or "|".join(map(re.escape, marks))), [*map(compiled, row.extras)])


_ROWS = [_row(row) for row in FORMATS]
_MARKED = re.compile(b"|".join(sorted({re.escape(shape) for row in _ROWS for shape in row.shapes})))
_WRITERS = [compiled(pattern) for pattern in WRITERS]


def _marked_lines(block: bytes) -> Iterator[tuple[int, bytes, list[_Row]]]:
    """Yields each line that may matter, with its index and the rows whose marks it has."""
    shapes = block.translate(None, _VARYING).split(b"\n")
    marked = filter(_MARKED.search, set(shapes))
    rows = {shape: [row for row in _ROWS if any(mark in shape for mark in row.shapes)] for shape in marked}
    if rows:
        lines = block.split(b"\n")
        yield from ((index, lines[index], rows[shape]) for index, shape in enumerate(shapes) if shape in rows)


def _writer(text: str) -> dict[str, Any]:
    found = [fields_in(pattern, text) or {} for pattern in reversed(_WRITERS)]
    return {name: value for fields in found for name, value in fields.items()}


class _Reduction:
    def __init__(self, path: str, modified: float) -> None:
        name = path.rpartition("/")[2]
        # A plog's lines may have another pid than its name, and those of a device have the device's clock.
        self._own = _writer(name)
        self._has_clock = not name.startswith("device-")
        self._near, self._limit = modified, _KEPT_OF_PLOG if self._own else _KEPT_OF_OUTPUT
        self._recent: deque[dict[str, Any]] = deque(maxlen=_RECENT)
        self._kept: dict[object, tuple[list[dict[str, Any]], deque[dict[str, Any]]]] = {}
        self.has_lost_waits = False

    def take(self, text: str, number: int, rows: list[_Row]) -> None:
        for row in rows:
            fields = fields_in(row.pattern, text)
            if fields is None:
                continue
            event = {"kind": row.format.kind, **_writer(text), "time": text}
            for extra in reversed(row.extras):
                event.update(fields_in(extra, text) or {})
            event.update({**fields, **self._own, "line": number})
            for name in ("time", "called"):
                found = time_in(event.pop(name), self._near) if name in event else None
                if found and self._has_clock:
                    event[name] = self._near = found
            self._add(event, row.format.continues)

    def _add(self, event: dict[str, Any], continues: bool) -> None:
        for old in reversed(self._recent) if continues else ():
            if old["kind"] == event["kind"] and all(
                old.get(key, event[key]) == event[key] for key in _WHO if key in event
            ):
                old.update({**event, **old})
                return
        self._recent.append(event)
        # One rank's exit code must not be pushed out by another that all ranks have.
        code = event.get("number") if event["kind"] == "exit" and abs(event.get("number", 0)) < 256 else None
        first, last = self._kept.setdefault((event["kind"], code), ([], deque(maxlen=self._limit)))
        self.has_lost_waits |= len(last) == self._limit and event["kind"] in ("wait", "watchdog")
        (first if len(first) < self._limit else last).append(event)

    def events(self) -> list[Event]:
        kept = (event for first, last in self._kept.values() for event in (*first, *last))
        # Any program may print `host : ...`. It is torchrun's only if an exit code follows.
        whole = (event for event in kept if event["kind"] != "exit" or "number" in event)
        return cast("list[Event]", sorted(whole, key=lambda event: event["line"]))


def _zone(block: bytes, modified: float) -> int:
    """Returns how far the time of the last lines is from the file's, if that is a difference of zones."""
    times = (time_in(line.decode("ascii", "ignore"), modified) for line in reversed(block[-2048:].split(b"\n")))
    ahead = next(filter(None, times), modified) - modified
    zone = round(ahead / _ZONE_STEP) * _ZONE_STEP
    return zone if _ZONE_STEP < abs(zone) <= _MAX_ZONE and abs(ahead - zone) < 30 else 0


def read_log(stream: IO[bytes], path: str, modified: float, deadline: float) -> LogFile:
    """Reads an open file, which is compressed if its name says so. Raises Refusal if it cannot be read at all.

    `modified` is the file's wall time, for lines without a year. `deadline` is by the monotonic clock.
    """
    reduction, lines, is_cut, tail = _Reduction(path, modified), 1, False, b""
    try:
        for block in blocks(stream, path):
            if time.monotonic() > deadline:
                is_cut = True
                break
            for index, line, rows in _marked_lines(block):
                for text in records(line):
                    reduction.take(text[-_MAX_RECORD:], lines + index, rows)
            lines, tail = lines + block.count(b"\n"), block or tail
    except DamagedLogError as error:
        if not tail:
            raise Refusal(f"{path}: {error}") from None
        is_cut = True
    log: LogFile = {"path": path, "events": reduction.events()}
    if is_cut or reduction.has_lost_waits:
        log["is_cut"] = True
    zone = 0 if is_cut else _zone(tail, modified)
    if zone:
        log["zone"] = zone
    return log
