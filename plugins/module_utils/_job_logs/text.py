"""A log's text in blocks of whole lines, without what terminals, encodings and container engines add to it."""

from __future__ import annotations

import re
from typing import IO, Iterator, cast

_BLOCK_BYTES = 1 << 20
# What follows an escape character: a colour or a move, a title, or a choice of font.
_SEQUENCE = rb"(?:\[[0-?]{0,64}[ -/]{0,2}[@-~]|\][^\x07\n]{0,256}\x07|[ -/]{0,2}[0-~])"
# JSON, Python and syslog each write that character in their own way.
_ESCAPES = {mark: re.compile(re.escape(mark) + _SEQUENCE) for mark in (b"\x1b", b"\\u001b", b"\\x1b", b"#033")}
# A progress bar ends without a line feed, and HCCL at times writes two records on one line.
_RECORD_END = re.compile(r"\r|\\[nr]|(?<=[\].])(?=\[ERROR\] ?[A-Z]+\()")
# An engine's own time is in another zone than the job's.
_ENGINE = re.compile(r'^\d{4}-\S{15,31} std(?:out|err) [FP] |^\{"log":"|","stream":"std.*')
_JSON_ESCAPE = re.compile(r'\\(?:u00([0-7][0-9a-f])|(["/]))')


class DamagedLogError(Exception):
    """The rest of a file cannot be read."""


def _opened(stream: IO[bytes], name: str) -> IO[bytes]:
    # A Python that was built by hand may lack some of these.
    if name.endswith(".gz"):
        import gzip

        return cast("IO[bytes]", gzip.GzipFile(fileobj=stream))
    if name.endswith(".bz2"):
        import bz2

        return bz2.BZ2File(stream)
    if name.endswith(".xz"):
        import lzma

        return lzma.LZMAFile(stream)
    return stream


def _chunks(stream: IO[bytes], name: str) -> Iterator[bytes]:
    try:
        source = _opened(stream, name)
        # Unlike read, this gives all that comes before the damage.
        read = getattr(source, "read1", source.read)
        yield from iter(lambda: read(_BLOCK_BYTES), b"")
    # Each library has its own errors.
    except Exception as error:
        raise DamagedLogError(
            getattr(error, "strerror", None) or f"it is not a whole {name.rpartition('.')[2]} file"
        ) from error


def blocks(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """Yields the text. Without its NULs, the ASCII of a log is the same in each encoding, so none is guessed."""
    held = bytearray()
    try:
        for chunk in _chunks(stream, name):
            held += chunk.replace(b"\0", b"")
            if len(held) >= _BLOCK_BYTES:
                end = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1 or len(held)
                yield _plain(bytes(held[:end]))
                del held[:end]
    except DamagedLogError:
        yield _plain(bytes(held))
        raise
    yield _plain(bytes(held))


def _plain(block: bytes) -> bytes:
    for mark, escape in _ESCAPES.items():
        if mark[:1] in block:
            block = escape.sub(b"", block)
    return block


def records(line: bytes) -> list[str]:
    text = _ENGINE.sub("", line.decode("ascii", "ignore"))
    return _RECORD_END.split(_JSON_ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text))
