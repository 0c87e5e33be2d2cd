"""Fits a host's evidence into the room of its bundle, and notes what is cut or left out."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Callable, Iterable, NamedTuple

from .._facts.typed import TypedDict
from .._host.errors import Refusal
from .._host.redaction import redacted
from .lines import ANY, newest_first

SHARE_OF_AN_ENTRY = 16


class Piece(NamedTuple):
    name: str
    # A command or a path.
    source: str
    # Returns the text, and whether its start is missing.
    read: Callable[[], tuple[str, bool]]
    own_lines: re.Pattern[str] = ANY


def at_hand(text: str, is_cut: bool = False) -> Callable[[], tuple[str, bool]]:
    return lambda: (text, is_cut)


class BundleEntry(TypedDict):
    name: str
    source: str
    size: int
    is_cut: bool
    withheld_lines: int


class BundleGap(TypedDict):
    source: str
    why: str


@dataclass
class Packer:
    room: int
    entry_room: int
    entries: list[tuple[BundleEntry, str]] = field(default_factory=list)
    left_out: list[BundleGap] = field(default_factory=list)

    def omit(self, source: str, why: object) -> None:
        self.left_out.append({"source": redacted(source), "why": redacted(str(why))})

    def pack(self, pieces: Iterable[Piece]) -> None:
        """Packs one kind of evidence. It gets half of the room that is left, so that no flood pushes out the rest."""
        kept_free = self.room // 2
        for piece in pieces:
            try:
                self._add(piece, min(self.entry_room, self.room - kept_free))
            except Refusal as error:
                self.omit(piece.source, error)

    def _add(self, piece: Piece, room: int) -> None:
        if room < self.entry_room // SHARE_OF_AN_ENTRY:
            raise Refusal("there is no room for it within npufleet_bundle_mib")
        text, is_cut = piece.read()
        kept, size, withheld = [], 0, 0
        for line in newest_first(text, piece.own_lines):
            if line is None:
                withheld += 1
            elif size + len(line) > room:
                is_cut = True
                break
            else:
                kept.append(line)
                size += len(line)
        if not any(map(str.strip, kept)):
            raise Refusal("it has no line of a kind that may leave the host" if text else "it is empty")
        self.room -= size
        name, source = redacted(piece.name), redacted(piece.source)
        entry = BundleEntry(name=name, source=source, size=size, is_cut=is_cut, withheld_lines=withheld)
        self.entries.append((entry, "".join(reversed(kept))))
