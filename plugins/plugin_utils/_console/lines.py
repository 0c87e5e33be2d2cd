"""What the console prints."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .._fleet.text import printable

Tone = Literal["plain", "ok", "changed", "warn", "error", "diff_add", "diff_remove", "diff_lines"]


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"

    @property
    def safe_text(self) -> str:
        """This is the text without anything that can move the cursor, start a line or talk to the terminal."""
        return "\t".join(map(printable, self.text.split("\t")))
