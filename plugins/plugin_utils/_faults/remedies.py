"""What makes a sick chip fit for jobs again, in a form that a program can act on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Optional

from ...module_utils._host.backports import Literal

# None says that none of these is called for, or would help.
Remedy = Optional[Literal["converge", "restore", "rerun", "reset", "reboot", "replace"]]
# The remedies of a chip's fault, from the mildest to the gravest.
_SENTENCES: dict[Remedy, str] = {
    "rerun": "End the chip's jobs and run them again.",
    "reset": "Reset the chip, or reboot the host.",
    "replace": "Take the board out of service, and have it replaced.",
}
_ORDER = (None, *_SENTENCES)


def gravity(remedy: Remedy) -> int:
    return _ORDER.index(remedy)


def gravest(remedies: Iterable[Remedy]) -> Remedy:
    return max(remedies, key=gravity, default=None)


def fix_for(remedy: Remedy, further: str) -> str:
    return f"{_SENTENCES[remedy]} {further}" if remedy else further
