"""How a line of a log becomes a fact."""

from __future__ import annotations

import re

from .._facts.testimony import Statement
from .._host.errors import excerpt
from .._host.redaction import redacted

KINDS = FAULT, ERROR, HINT, ROUTINE = "fault", "error", "hint", "routine"
# What `skipped` names where the kernel's ring has wrapped.
LOG_START = "boot_log"
TROUBLE = re.compile(
    r"(?i)err(?:or)?\b|fail|fatal|\bfault|unable|cannot|can't|could not|time[d ]*out|invalid|unknown|no such|not found"
    r"|denied|refused|reject|panic|no space|disagree|mismatch|conflict|expired"
)
# Numbers, addresses, the process that the Ascend driver names, and the values that it lists.
_VARYING = re.compile(r"<[^>]*>|\([^)]*=.*|\b\w*\d\w*")
_COLOUR = re.compile(r"(?:\x1b|\\033)\[[\d;]*m")
_MAX_CHARACTERS = 300


def statement(part: str, kind: str, source: str, text: str, count: int = 1, second: int | None = None) -> Statement:
    line = excerpt(redacted(_COLOUR.sub("", text)), _MAX_CHARACTERS)
    return {"part": part, "kind": kind, "source": source, "text": line, "count": count, "second": second}


def pattern_of(text: str) -> str:
    """Returns what the line has in common with the same message about another device, or on another host."""
    return _VARYING.sub("", text)[:120]
