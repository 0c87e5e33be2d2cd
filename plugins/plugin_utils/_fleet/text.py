"""Lists in messages."""

from __future__ import annotations

from collections.abc import Iterable


def listed(items: Iterable[object], limit: int = 16, separator: str = ", ") -> str:
    words = [str(item) for item in items]
    more = f" and {len(words) - limit} more" if len(words) > limit else ""
    return separator.join(words[:limit]) + more if words else "none"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def comma_list(value: object) -> list[str]:
    """A list as INI files, surveys and environment variables give it, or as YAML does."""
    items = value if isinstance(value, list) else str("" if value is None else value).split(",")
    return [str(item).strip() for item in items if str(item).strip()]
