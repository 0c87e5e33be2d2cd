"""How host-side code reports what went wrong."""

from __future__ import annotations

import os
from typing import Callable, TypeVar

from .._facts.common import Gap, WithGaps

Value = TypeVar("Value")
Other = TypeVar("Other")

OUR_BUG = "this is a bug in npufleet.ascend, and no fault of the host"


class Refusal(Exception):  # noqa: N818
    """An error that the operator is told of. Any other exception is our own bug, and is shown as one."""


class UnsupportedError(Refusal):
    """The product, or this release of its tool, lacks the query."""


def os_failure(what: str, error: OSError) -> Refusal:
    hint = " (this login is not root; use become)" if isinstance(error, PermissionError) and os.geteuid() else ""
    return Refusal(f"{what}: {error.strerror}{hint}")


def our_bug(error: Exception) -> str:
    """Returns the message for a bug of ours. It names the place, because the roles do not show a traceback."""
    trace, place = error.__traceback__, ""
    while trace:
        place = f"{os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    cause = f"{type(error).__name__} at {place}: {excerpt(str(error))}"
    return f"{OUR_BUG}. Please report it: {cause}"


class Gaps:
    """Collects what a probe could not read (errors) and what it did not try to read (skipped)."""

    def __init__(self) -> None:
        self.errors: list[Gap] = []
        self.skipped: list[Gap] = []

    def error(self, area: str, what: str, why: object) -> None:
        self.errors.append({"area": area, "what": what, "why": str(why)})

    def skip(self, area: str, what: str, why: object) -> None:
        self.skipped.append({"area": area, "what": what, "why": str(why)})

    def attempt(self, area: str, what: str, read: Callable[[], Value], unread: Other) -> Value | Other:
        try:
            return read()
        except Refusal as error:
            self.error(area, what, error)
            return unread

    def optional(self, area: str, what: str, read: Callable[[], Value]) -> Value | None:
        """Returns the reading, or skips it. Only root may read several files, and that must not block another login."""
        try:
            return read()
        except Refusal as error:
            self.skip(area, what, error)
            return None

    def as_facts(self) -> WithGaps:
        # Threads fill the lists in any order; facts must not depend on it.
        def order(entry: Gap) -> tuple[str, str]:
            return entry["area"], entry["what"]

        return {"errors": sorted(self.errors, key=order), "skipped": sorted(self.skipped, key=order)}


def excerpt(text: str, limit: int = 200) -> str:
    """Returns one line of foreign text, short enough for a message."""
    line = " ".join(text.split(None, limit)[:limit])
    return line if len(line) <= limit else line[:limit] + "..."
