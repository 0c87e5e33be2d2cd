"""What makes a sick chip fit for jobs again, in a form that a program can act on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Optional

# None says that none of the three is called for, or would help.
Remedy = Optional[Literal["rerun", "reset", "replace"]]
# From the mildest to the gravest. A fix that has a remedy starts with its sentence.
_SENTENCES: dict[Remedy, str] = {
    "rerun": "End the chip's jobs and run them again.",
    "reset": "Reset the chip, or reboot the host.",
    "replace": "Take the board out of service, and have it replaced.",
}
_ORDER = (None, *_SENTENCES)
# A fix that ends with this gets neither a reset nor a reboot, whatever its rule.
NO_RESET = "A reset does not help."


def gravity(remedy: Remedy) -> int:
    return _ORDER.index(remedy)


def gravest(remedies: Iterable[Remedy]) -> Remedy:
    return max(remedies, key=gravity, default=None)


def fix_for(remedy: Remedy, further: str) -> str:
    return f"{_SENTENCES[remedy]} {further}" if remedy else further


def remedy_of(fix: str | None) -> Remedy:
    """For the `fix` of a hit or a finding, also one from a saved report."""
    return next((remedy for remedy, sentence in _SENTENCES.items() if (fix or "").startswith(sentence)), None)
