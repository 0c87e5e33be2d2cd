"""Lines that we did not write and that a reader would act on, in the text that is wholly ours."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .filters import MAX_UCX_LINE

_ASSIGNMENT = re.compile(r"(\w+)=.*")
# systemd ends a comment at a carriage return and continues it after a backslash. Docker refuses what is not UTF-8.
_INERT_IN_ENVIRONMENT = re.compile(r"[ \t]*(#[^\r\0\ufffd]*(?<!\\))?")
_INERT_IN_UCX = re.compile(r"\s*([#;].*)?")
UCX_HEADER = "[npufleet]"


def _strays(lines: list[tuple[int, str]]) -> Iterator[int]:
    """Yields the number of each line that is not the first NAME=value of its name. The caller compares the values."""
    seen = set()
    for number, line in lines:
        match = _ASSIGNMENT.fullmatch(line)
        if match and match[1] not in seen:
            seen.add(match[1])
        else:
            yield number


def in_environment(text: str | None) -> list[int]:
    lines = enumerate((text or "").split("\n"), 1)
    return list(_strays([(number, line) for number, line in lines if not _INERT_IN_ENVIRONMENT.fullmatch(line)]))


def in_ucx_section(text: str | None) -> list[int]:
    """Returns the numbers of the stray lines.

    Without our header first, a CPU filter above hides the keys. The rest of a line that UCX cuts is a new line.
    """
    lines = [
        (number, line)
        for number, line in enumerate((text or "").split("\n"), 1)
        if len(line.encode(errors="replace")) > MAX_UCX_LINE or not _INERT_IN_UCX.fullmatch(line)
    ]
    if lines and lines[0][1].rstrip() != UCX_HEADER:
        return [lines[0][0]]
    return list(_strays(lines[1:]))
