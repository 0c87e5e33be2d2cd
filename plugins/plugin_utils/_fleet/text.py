"""Lists and amounts, as people write and read them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...module_utils._host.errors import Refusal


def listed(items: Iterable[object], limit: int = 16, separator: str = ", ") -> str:
    words = [str(item) for item in items]
    more = f" and {len(words) - limit} more" if len(words) > limit else ""
    return separator.join(words[:limit]) + more if words else "none"


def printable(text: str) -> str:
    """Escapes control characters, since text from hosts and switches ends up on a terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def comma_list(value: object) -> list[str]:
    """Returns the items of a list, or of text with commas as INI files and surveys give it."""
    items = value if isinstance(value, list) else str("" if value is None else value).split(",")
    return [str(item).strip() for item in items if str(item).strip()]


def amount(variable: str, limit: object, hosts: int, at_least: int = 0) -> int:
    """Returns a limit as a number of hosts. A percentage is rounded down, to no less than `at_least`."""
    match = re.fullmatch(r"([0-9]{1,9})|([0-9]{1,2}(?:\.[0-9]+)?) ?%", str(limit).strip())
    if not match:
        raise Refusal(f"{variable} is {limit!r}, not a number of hosts or a share below 100%, such as 2%")
    return int(match[1]) if match[1] else max(int(hosts * float(match[2]) // 100), at_least if float(match[2]) else 0)
