"""A record of gate_history: what some hosts showed at one time, and what had happened to them since the last.

It is compressed JSON with one value a line: a seal, an index, and then the parts of each host. The index of every
record is read, so it is small. The parts are read only where they are a host's latest.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...module_utils._facts.typed import NotRequired, TypedDict
from ...module_utils._host.backports import Literal
from ...module_utils._host.errors import Refusal

FORMAT, SCHEMA = "npufleet-history", 1
_MAX_BYTES = 1 << 30
EventKind = Literal["fault", "rise", "dim", "slow", "fast"]


class Seal(TypedDict):
    format: str
    schema: int
    # Of the index.
    digest: str


class StoredEvent(TypedDict):
    host: str
    part: str
    place: str
    serials: Sequence[str | None]
    kind: EventKind
    what: str
    amount: float
    since: str | None
    # Where the node check saw it: the id of its episode, and when it began.
    episode: NotRequired[str]
    time: NotRequired[str]


class Index(TypedDict):
    read: str
    # In the order of their lines.
    hosts: list[str]
    events: list[StoredEvent]
    # Of the hosts' lines.
    digest: str


class StoredPart(NamedTuple):
    """A part as a record keeps it. It is a list in the file, since a record may have 130,000."""

    name: str
    place: str
    serials: Sequence[str | None]
    counters: Mapping[str, int]
    codes: Sequence[str] | None
    # The most light that its weakest lane has received, in mW, and when.
    best_light: tuple[float, str] | None
    # A port's switch and switch port, and when these were last seen, unless that is now.
    cable: str | None = None
    cable_seen: str | None = None


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def dump(read: str, parts: Mapping[str, Sequence[StoredPart]], events: list[StoredEvent]) -> bytes:
    body = b"".join(map(_line, parts.values()))
    index: Index = {"read": read, "hosts": list(parts), "events": events, "digest": _digest(body)}
    seal: Seal = {"format": FORMAT, "schema": SCHEMA, "digest": _digest(_line(index))}
    return gzip.compress(_line(seal) + _line(index) + body, compresslevel=6, mtime=0)


class HistoryRecord:
    def __init__(self, stream: gzip.GzipFile) -> None:
        self._stream = stream
        try:
            seal: Seal = json.loads(stream.readline(1024))
        except (ValueError, RecursionError):
            raise Refusal("it is damaged") from None
        if not isinstance(seal, dict) or seal.get("format") != FORMAT:
            raise Refusal("it is not a record of the gate")
        if seal.get("schema") != SCHEMA:
            raise Refusal(f"it has schema {seal.get('schema')!r}, and this release reads {SCHEMA}")
        self.index: Index = json.loads(_checked(stream.readline(_MAX_BYTES), seal.get("digest")))

    def parts(self, hosts: Collection[str]) -> Iterator[tuple[str, list[StoredPart]]]:
        lines = _checked(self._stream.read(_MAX_BYTES), self.index["digest"]).splitlines() if hosts else []
        for name, line in zip(self.index["hosts"], lines):
            if name in hosts:
                yield name, [StoredPart(*row) for row in json.loads(line)]


def _checked(content: bytes, digest: str | None) -> bytes:
    if _digest(content) != digest:
        raise Refusal("it was damaged or edited")
    return content


@contextmanager
def opened(path: Path) -> Iterator[HistoryRecord]:
    try:
        with gzip.GzipFile(path) as stream:
            yield HistoryRecord(stream)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Refusal("it is damaged or truncated") from None
