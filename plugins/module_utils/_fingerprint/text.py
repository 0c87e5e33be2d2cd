"""The text of a section of the fingerprint: a line for each item, `name` or `name=value`."""

from __future__ import annotations

import base64
import hashlib
import re
import zlib
from collections import defaultdict
from typing import Iterable

from .._host.redaction import redacted

ABSENT, PRESENT = "absent", "present"
# No line starts with it, since no name is empty.
_PACKED = "="
_MAX_CHARACTERS, _MAX_UNPACKED = 120, 1 << 20
# What is each host's own. That it is there still counts.
_OWN = re.compile(
    r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:[0-9a-f]{0,4}:){3,7}[0-9a-f]{1,4}"
    r"|(?<![\w.-])(?:\d{1,3}\.){3}\d{1,3}(?![\w.-])"
)
# It may be a secret too.
_URL_PATH = re.compile(r"(https?://[^\s/]+)/\S*")


def text_of(items: Iterable[tuple[str, str]], are_versions: bool = False) -> str:
    """Joins the values of a repeated name. Addresses are left out, but not versions that look like them."""
    values: dict[str, set[str]] = defaultdict(set)
    for item in items:
        line = redacted("=".join(" ".join(part.split()).strip("\"'") for part in item))
        line = _URL_PATH.sub(r"\1", line)
        name, __, value = (line if are_versions else _OWN.sub("*", line)).partition("=")
        values[_short(name)].add(value)
    joined = {name: _short(", ".join(sorted(own))) for name, own in values.items() if name}
    return "\n".join(f"{name}={value}" if value else name for name, value in sorted(joined.items()))


def _short(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS:
        return text
    return f"{text[:_MAX_CHARACTERS]}... {hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()[:8]}"


def packed(text: str) -> str:
    content = text.encode("utf-8", "replace")
    return min(text, _PACKED + base64.b64encode(zlib.compress(content, 9)).decode(), key=len)


def items_of(text: str) -> dict[str, str]:
    if text.startswith(_PACKED):
        text = zlib.decompressobj().decompress(base64.b64decode(text[1:]), _MAX_UNPACKED).decode("utf-8", "replace")
    pairs = (line.partition("=") for line in text.split("\n") if line)
    return {name: value or PRESENT for name, __, value in pairs}
