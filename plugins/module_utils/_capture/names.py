"""Stand-ins for names. They are drawn at random and their table is never saved, so nothing leads back."""

from __future__ import annotations

import re
import secrets
import string
from typing import Iterable

# As a host's name these identify nobody, and elsewhere the probes depend on them.
_COMMON = re.compile(
    r"[\d.]*|[0-9a-f]{1,4}|.{1,2}|(?:node|davinci|eth)\d*|ascend|npu|huawei|npufleet|docker|host|server|device|driver"
    r"|local|default|root|com|rdma|net",
    re.IGNORECASE,
)


def masked(text: str) -> str:
    return re.sub(r"\w", "x", text)


def _like(character: str) -> str:
    if not character.isalnum():
        return character
    return secrets.choice(string.digits if character in string.digits else string.ascii_lowercase)


class Names:
    def __init__(self, host_names: Iterable[str]) -> None:
        self._table: dict[str, str] = {}
        parts = {part for name in host_names for part in (name, *name.split(".", 1)) if not _COMMON.fullmatch(part)}
        hosts = "|".join(map(re.escape, sorted(parts, key=len, reverse=True))) or "(?!)"
        self._anywhere = re.compile(rf"(?<![^\W_])(?:{hosts})(?![^\W_])|(?<=/home/)[\w.@-]+", re.IGNORECASE)

    def stand_in(self, name: str) -> str:
        """Returns a stand-in of the same length and punctuation. A short name still fits its fully qualified one."""
        return ".".join(map(self._label, name.lower().split(".")))

    def replace(self, text: str) -> str:
        """Replaces the host's own names and the owners of home folders, wherever they stand."""
        return self._anywhere.sub(lambda match: self.stand_in(match.group()), text)

    def _label(self, label: str) -> str:
        # Two switches must not become one. A long search means that the few names of this shape are used up.
        draws = ("".join(map(_like, label)) for __ in range(100))
        if label not in self._table:
            free = (draw for draw in draws if draw != label and draw not in self._table.values())
            self._table[label] = next(free, masked(label))
        return self._table[label]
