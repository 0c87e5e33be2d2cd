"""This boot's kernel log, cut down to a few lines for each part."""

from __future__ import annotations

import json
import os
import re
import time
from collections import Counter, deque
from contextlib import suppress
from typing import Hashable, Iterable, Iterator, Mapping, NamedTuple, Tuple

from .._facts.testimony import Statement
from .._host.errors import Gaps, Refusal, os_failure
from .._host.files import HostFiles
from .._host.tools import Runner
from .messages import Message, chip_of, ending, weigh
from .statements import HINT, LOG_START, pattern_of, statement

_RING = "/dev/kmsg"
_RECORD = re.compile(r"^(\d{1,9}),(\d{1,19}),(\d{1,19})[^;\n]*;(.*)", re.MULTILINE)
_MAX_SECONDS, _MAX_READS, _MAX_JOURNAL_LINES = 2, 20_000, 3000
# Of each kind, for each part. So a flood from a job does not push out the line that matters.
_MAX_KEPT = 4
# A higher priority has a facility, so a program wrote the line.
_KERNEL_LEVELS = 7


class LogLine(NamedTuple):
    second: float
    level: int
    text: str


# A row of the table, and what tells its lines apart.
_Key = Tuple[Message, Hashable]


def read(runner: Runner, devices: Mapping[str, str], chips: Mapping[int, str], gaps: Gaps) -> list[Statement]:
    lines, is_whole = this_boot(runner)
    if not is_whole:
        gaps.skip("testimony", LOG_START, "newer lines have taken the place of the kernel log's oldest")
    return _statements(lines, devices, chips)


def this_boot(runner: Runner) -> tuple[list[LogLine], bool]:
    """Returns the kernel's own lines, and whether they start at the boot."""
    try:
        lines, is_whole = from_ring(runner.files)
    except Refusal as error:
        lines, is_whole = _from_journal(runner)
        if not lines:
            raise error from None
    else:
        if not is_whole:
            older, is_whole = _from_journal(runner)
            lines = [line for line in older if not lines or line.second < lines[0].second] + lines
    return lines, is_whole


def from_ring(files: HostFiles) -> tuple[list[LogLine], bool]:
    """Returns the lines, and whether they start at the boot. Reading takes nothing from other readers."""
    if not files.exists(_RING):
        raise Refusal(f"there is no {_RING}")
    reads: deque[bytes] = deque(maxlen=_MAX_READS)
    deadline = time.monotonic() + _MAX_SECONDS
    try:
        with open(os.open(files.local(_RING), os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as ring:
            while time.monotonic() < deadline:
                # The kernel has written over the next record.
                with suppress(BrokenPipeError):
                    record = ring.read(8192)
                    if not record:
                        break
                    reads.append(record)
            else:
                raise Refusal(f"{_RING} did not end within {_MAX_SECONDS} s")
    except OSError as error:
        raise os_failure(_RING, error) from error
    records = _RECORD.findall(b"".join(reads).decode("utf-8", "replace"))
    if not records:
        raise Refusal(f"{_RING} holds no record")
    lines = [LogLine(int(micro) / 1e6, int(level), text) for level, __, micro, text in records]
    return [line for line in lines if line.level <= _KERNEL_LEVELS], records[0][1] == "0"


def _from_journal(runner: Runner) -> tuple[list[LogLine], bool]:
    """Returns the notices and worse that the journal has kept. It shows another login than root none."""
    try:
        program = runner.files.find_program("journalctl")
        arguments = ("-k", "-b", "-q", "--no-pager", "-p", 5, "-n", _MAX_JOURNAL_LINES, "-o", "json")
        lines = list(_entries(runner.run(program, arguments).checked().stdout)) if program else []
    except Refusal:
        return [], False
    return lines, bool(lines) and lines[0].second < 60 and len(lines) < _MAX_JOURNAL_LINES


def _entries(output: str) -> Iterator[LogLine]:
    for line in output.split("\n"):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            entry = json.loads(line)
            # The journal gives a text with stray bytes as a list of numbers.
            text = entry["MESSAGE"] if isinstance(entry["MESSAGE"], str) else bytes(entry["MESSAGE"]).decode("latin-1")
            micro = entry.get("_SOURCE_MONOTONIC_TIMESTAMP") or entry["__MONOTONIC_TIMESTAMP"]
            yield LogLine(int(micro) / 1e6, int(entry["PRIORITY"]), text)


def _statements(lines: Iterable[LogLine], devices: Mapping[str, str], chips: Mapping[int, str]) -> list[Statement]:
    # In the order of their last lines.
    latest: dict[_Key, LogLine] = {}
    counts: Counter[_Key] = Counter()
    ended: set[_Key] = set()
    key: _Key
    for line in lines:
        is_ended = ending(line.text, chips)
        if is_ended:
            ended.update(key for key, old in latest.items() if is_ended(old.text))
        message = weigh(line.level, line.text, devices)
        if message:
            # Corrected errors count together, wherever they were.
            key = message, None if message.least > 1 else (pattern_of(line.text), chip_of(line.text))
            latest.pop(key, None)
            latest[key] = line
            counts[key] += 1
            ended.discard(key)
    kept: dict[tuple[str, str], list[tuple[LogLine, int]]] = {}
    for key, line in latest.items():
        message = key[0]
        kind = HINT if key in ended or counts[key] < message.least else message.kind
        kept.setdefault((message.part, kind), []).append((line, counts[key]))
    found = [(line, count, part, kind) for (part, kind), own in kept.items() for line, count in own[-_MAX_KEPT:]]
    return [
        statement(part, kind, "the kernel log", line.text, count, int(line.second))
        for line, count, part, kind in sorted(found)
    ]
