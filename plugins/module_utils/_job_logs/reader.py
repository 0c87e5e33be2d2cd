"""Reduces one log to its events, in constant memory."""

from __future__ import annotations

import re
import time
from collections import deque
from typing import IO, Any, Iterable, Iterator, NamedTuple, Pattern, cast

from .._host.errors import Refusal
from .account import LogEvent, LogFile
from .fields import compiled, fields_in
from .formats import FORMATS, WRITERS, Format
from .marks import Marks
from .text import blocks, records
from .times import time_in, with_year

_MAX_RECORD = 8192
# Of each kind, this many first events are kept, and as many last ones. A job's output has all its ranks.
_KEPT_OF_PLOG, _KEPT_OF_OUTPUT = 64, 2048
_RECENT, _NEAR_LINES = 32, 40
# A rank writes several lines of one of these.
_REPEATED, _SAME_SECONDS = ("joined", "wait", "init-failed", "ecc", "ai-core", "device-memory", "variable"), 2
_WHO = ("pid", "thread", "rank", "task")
_ZONE_STEP, _ZONE_ERROR, _MAX_ZONE = 1800, 30, 26 * 3600


class _Row(NamedTuple):
    format: Format
    pattern: Pattern[str]
    extras: list[Pattern[str]]


def _row(row: Format) -> _Row:
    pattern = row.pattern or "|".join(map(re.escape, row.marks.split("|")))
    return _Row(row, compiled(pattern), [compiled(extra) for extra in row.extras])


_ROWS = [_row(row) for row in FORMATS]
_WRITERS = [compiled(pattern) for pattern in WRITERS]
_MARKS = Marks([row.marks.split("|") for row in FORMATS])


def _shortened(record: str) -> str:
    """Keeps both ends: a long message follows its exception, and an error may follow a long row of progress."""
    half = _MAX_RECORD // 2
    return record if len(record) <= _MAX_RECORD else f"{record[:half].rpartition(' ')[0]} {record[-half:]}"


def _writer(text: str) -> dict[str, Any]:
    found = [fields_in(pattern, text) or {} for pattern in reversed(_WRITERS)]
    return {name: value for fields in found for name, value in fields.items()}


def _agree(one: dict[str, Any], other: dict[str, Any], names: Iterable[str]) -> bool:
    return all(one[name] == other[name] for name in names if name in one and name in other)


def _goes_on(old: dict[str, Any], event: dict[str, Any], continues: bool) -> bool:
    """Returns whether both lines tell of one thing."""
    seconds = abs(old["time"] - event["time"]) if "time" in old and "time" in event else 0
    is_near = continues or (seconds < _SAME_SECONDS and event["line"] - old["line"] < _NEAR_LINES)
    return is_near and _agree(old, event, event.keys() - {"line", "time", "after"})


class _Reduction:
    def __init__(self, path: str) -> None:
        name = path.rpartition("/")[2]
        # A plog's lines may have another pid than its name, and those of a device have the device's clock.
        self._own = _writer(name)
        self._has_clock = not name.startswith("device-")
        self._limit = _KEPT_OF_PLOG if self._own else _KEPT_OF_OUTPUT
        self._recent: deque[dict[str, Any]] = deque(maxlen=_RECENT)
        self._kept: dict[object, tuple[list[dict[str, Any]], deque[dict[str, Any]]]] = {}
        self.has_lost_waits = False

    def take(self, block: bytes, first_number: int) -> None:
        marked = _MARKS.lines_in(block)
        lines, searched_to = block.split(b"\n") if marked else [], 0
        before: float | None = None
        for index, rows in marked.items():
            for event, continues in (it for text in records(lines[index]) for it in self._events(text, rows)):
                if "time" not in event and self._has_clock and not continues:
                    near = lines[max(searched_to, index - _NEAR_LINES) : index]
                    before = _last_time(near) or (before if index - searched_to <= _NEAR_LINES else None)
                    event.update({"after": before} if before else {})
                    searched_to = index
                self._add({**event, "line": first_number + index}, continues)

    def _events(self, record: str, rows: list[int]) -> Iterator[tuple[dict[str, Any], bool]]:
        text = _shortened(record)
        for row in map(_ROWS.__getitem__, rows):
            fields = fields_in(row.pattern, text)
            if fields is None:
                continue
            event = {"kind": row.format.kind, **_writer(text), "time": text}
            for extra in reversed(row.extras):
                event.update(fields_in(extra, text) or {})
            event.update({**fields, **self._own})
            for name in ("time", "called"):
                found = time_in(event.pop(name)) if name in event else None
                if found and self._has_clock:
                    event[name] = found
            yield event, row.format.continues

    def _add(self, event: dict[str, Any], continues: bool) -> None:
        if continues or event["kind"] in _REPEATED:
            own = (old for old in reversed(self._recent) if _agree(old, event, ("kind", *_WHO)))
            old = next(own, None)
            if old and _goes_on(old, event, continues):
                old.update({**event, **old})
                return
        self._recent.append(event)
        # One rank's exit code must not be pushed out by another that all ranks have.
        code = event.get("number") if event["kind"] == "exit" and abs(event.get("number", 0)) < 256 else None
        first, last = self._kept.setdefault((event["kind"], code), ([], deque(maxlen=self._limit)))
        self.has_lost_waits |= len(last) == self._limit and event["kind"] in ("wait", "watchdog")
        (first if len(first) < self._limit else last).append(event)

    def events(self) -> list[LogEvent]:
        kept = (event for first, last in self._kept.values() for event in (*first, *last))
        # Any program may print `host : ...`. It is torchrun's only if an exit code follows.
        whole = (event for event in kept if event["kind"] != "exit" or "number" in event)
        return cast("list[LogEvent]", sorted(whole, key=lambda event: event["line"]))


def _last_time(lines: list[bytes]) -> float | None:
    # That is when a heartbeat's news came, and not when it was printed.
    texts = (" ".join(records(line[-_MAX_RECORD:])) for line in reversed(lines) if b"Arrival Time" not in line)
    return next(filter(None, map(time_in, texts)), None)


def _zone(block: bytes, modified: float) -> int | None:
    """Returns how far the time of the last line is from the file's, if that is a difference of zones or none."""
    last = _last_time([block[-_MAX_RECORD:].rstrip().rpartition(b"\n")[2]])
    ahead = with_year(last or modified, modified) - modified
    zone = round(ahead / _ZONE_STEP) * _ZONE_STEP
    return zone if last and abs(zone) <= _MAX_ZONE and abs(ahead - zone) < _ZONE_ERROR else None


def read_log(stream: IO[bytes], path: str, modified: float, deadline: float) -> LogFile:
    """Reads an open file, which is compressed if its name says so. Raises Refusal if it cannot be read at all.

    `modified` is the file's wall time. `deadline` is by the monotonic clock.
    """
    reduction, lines, is_cut, tail = _Reduction(path), 1, False, b""
    try:
        for block in blocks(stream, path):
            if time.monotonic() > deadline:
                is_cut = True
                break
            reduction.take(block, lines)
            lines, tail = lines + block.count(b"\n"), block or tail
    except Refusal as error:
        if not tail:
            raise Refusal(f"{path}: {error}") from None
        is_cut = True
    log: LogFile = {"path": path, "modified": modified, "events": reduction.events()}
    if is_cut or reduction.has_lost_waits:
        log["is_cut"] = True
    zone = None if is_cut else _zone(tail, modified)
    if zone is not None:
        log["zone"] = zone
    return log
