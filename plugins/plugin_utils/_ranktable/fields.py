"""Reads a ranktable's fields, and notes each one that HCCL would refuse."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._hccn.settings import ipv4, ipv6
from ...module_utils._host.errors import excerpt
from .._fleet.text import listed

PORTS = range(1, 65536)
_MAX_PROBLEMS = 10_000


def address_of(text: object) -> str | None:
    """Returns the address in its canonical form, or None if it is not one."""
    with suppress(ValueError):
        return (ipv6 if ":" in text else ipv4)(text) if isinstance(text, str) else None
    return None


def shown(value: Any) -> str:
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "a list"
    return excerpt(json.dumps(value), 70)


class Fields:
    """One JSON object. Each reader returns None for a field that is absent or wrong."""

    def __init__(self, values: Mapping[str, object], place: str, problems: list[str]) -> None:
        self.values, self.place, self.problems = values, place, problems

    def refuse(self, key: str, cause: str) -> None:
        if len(self.problems) < _MAX_PROBLEMS:
            self.problems.append(f"{self.place}{key} {cause}")

    def _typed(self, key: str, kind: type, noun: str, required: bool) -> Any:
        if key not in self.values:
            if required:
                self.refuse(key, "is missing")
        elif not isinstance(self.values[key], kind) or isinstance(self.values[key], bool):
            self.refuse(key, f"is {shown(self.values[key])}, not {noun}")
        else:
            return self.values[key]
        return None

    def text(self, key: str, required: bool = True, pattern: str = r".*", meaning: str = "") -> str | None:
        value: str | None = self._typed(key, str, "a string", required)
        if value is not None and not re.fullmatch(pattern, value, re.DOTALL):
            self.refuse(key, f"is {shown(value)}, not {meaning}")
            return None
        return value

    def integer(self, key: str, allowed: range, required: bool = True) -> int | None:
        return self._within(key, self._typed(key, int, "an integer", required), allowed)

    def digits(self, key: str, allowed: range, required: bool = True) -> int | None:
        """Reads a number in a string, as versions 1.0 and 1.2 have them."""
        text = self.text(key, required, r"[0-9]{1,10}", "a whole number")
        return self._within(key, None if text is None else int(text), allowed)

    def _within(self, key: str, number: int | None, allowed: range) -> int | None:
        if number is not None and number not in allowed:
            self.refuse(key, f"is {shown(number)}, outside {allowed[0]} to {allowed[-1]}")
            return None
        return number

    def address(self, key: str, required: bool = False) -> str | None:
        """Reads an IP address. An empty string is no address."""
        text = self.text(key, required)
        if text is not None and address_of(text) is None and (text or required):
            self.refuse(key, f"is {shown(text)}, not an IP address")
        return address_of(text)

    def items(self, key: str, sizes: range) -> list[Any]:
        found: list[Any] | None = self._typed(key, list, "a list", required=True)
        if found is not None and len(found) not in sizes:
            self.refuse(key, f"has {len(found)} entries, outside {sizes[0]} to {sizes[-1]}")
            return []
        return found or []

    def objects(self, key: str, sizes: range) -> Iterator[Fields]:
        for index, item in enumerate(self.items(key, sizes)):
            if isinstance(item, dict):
                yield Fields(item, f"{self.place}{key}[{index}].", self.problems)
            else:
                self.refuse(f"{key}[{index}]", f"is {shown(item)}, not an object")

    def unique(self, what: str, values: Iterable[object]) -> None:
        repeated = [value for value, count in Counter(values).items() if count > 1 and value is not None]
        if repeated:
            self.problems.append(f"{self.place}{what} is not unique: {listed(map(shown, repeated), 4)}")

    def numbered_from_zero(self, ranks: list[int | None]) -> None:
        self.unique("rank_id", ranks)
        absent = sorted(set(range(len(ranks))) - set(ranks))
        if absent and None not in ranks:
            self.problems.append(f"rank_id must run from 0 to {len(ranks) - 1}, but lacks {listed(absent, 4)}")
