"""Finds the few lines of a block that have one of many plain texts.

A search of all text for each of them would be slow. But a log has few shapes of line, and these have few words.
"""

from __future__ import annotations

from typing import Iterator, Sequence

# Without these, a line is its shape.
_VARYING = b"0123456789abcdefx.-"
_MAX_BYTES = 8 << 20


class Marks:
    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self._rows: dict[bytes, list[int]] = {}
        for index, marks in enumerate(rows):
            for mark in marks:
                self._rows.setdefault(mark.encode().translate(None, _VARYING), []).append(index)
        # Each word keeps the spaces beside it, so that it matches no part of a longer one.
        self._words = {
            mark: [it for it in mark.replace(b" ", b" \n ").split(b"\n") if it.strip()] for mark in self._rows
        }
        # The shapes that were searched before: those without a mark, and the others with their rows.
        self._plain: set[bytes] = set()
        self._marked: dict[bytes, set[int]] = {}
        self._bytes = 0

    def lines_in(self, block: bytes) -> dict[int, list[int]]:
        """Returns the index of each line that may have a mark, with the indexes of the rows whose marks these are."""
        if self._bytes > _MAX_BYTES:
            self._plain, self._marked, self._bytes = set(), {}, 0
        shapes = block.translate(None, _VARYING).split(b"\n")
        others = {index: shape for index, shape in enumerate(shapes) if shape not in self._plain}
        self._search({shape for shape in others.values() if shape not in self._marked})
        return {index: sorted(self._marked[shape]) for index, shape in others.items() if shape in self._marked}

    def _search(self, shapes: set[bytes]) -> None:
        text = b"\n".join(shapes)
        words = b" %s " % b" ".join(set(text.split()))
        for mark, own in self._words.items() if shapes else ():
            if all(word in words for word in own):
                for shape in _lines_with(mark, text):
                    self._marked.setdefault(shape, set()).update(self._rows[mark])
        self._plain.update(shape for shape in shapes if shape not in self._marked)
        self._bytes += len(text)


def _lines_with(mark: bytes, text: bytes) -> Iterator[bytes]:
    found = text.find(mark)
    while found >= 0:
        end = text.find(b"\n", found) % (len(text) + 1)
        yield text[text.rfind(b"\n", 0, found) + 1 : end]
        found = text.find(mark, end)
