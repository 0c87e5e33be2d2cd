"""Variables whose names look like a mistyped one of ours."""

from __future__ import annotations

from difflib import SequenceMatcher
from functools import cache

_ALIKE = 0.8


def _likeness(one: str, other: str) -> float:
    """Swapped letters are the commonest slip, and score too low in a short word."""
    return max(SequenceMatcher(None, one, other).ratio(), _ALIKE * (sorted(one) == sorted(other)))


def _score(name: str, real: str) -> float:
    """A slip is in the role's prefix or in the rest. `nvidia_driver_version` differs in both, and is another role's."""
    if name.replace("_", "").replace("-", "") in (real.replace("_", ""), "npufleet" + real.replace("_", "")):
        return 1
    (prefix, __, rest), (real_prefix, __, real_rest) = name.partition("_"), real.partition("_")
    if prefix == real_prefix:
        return _likeness(rest, real_rest)
    return _likeness(prefix, real_prefix) if rest == real_rest else 0


@cache
def meant_by(name: str, ours: frozenset[str]) -> str | None:
    if name in ours or name.startswith(("_", "ansible_")):
        return None
    score, real = max((_score(name.lower(), real), real) for real in ours)
    return real if score >= _ALIKE else None
