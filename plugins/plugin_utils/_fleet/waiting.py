"""Waits that end, and that say what they are for."""

from __future__ import annotations

import time
from collections.abc import Callable

from ansible.utils.display import Display

from .text import printable

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0


def say(line: str) -> None:
    """Prints a line at once, without waiting for the task's result."""
    Display().display(printable(line))


def wait(label: str, seconds: float, awaited: Callable[[], str]) -> str:
    """Polls `awaited` until it returns an empty text. Returns its last text if the time runs out first."""
    deadline, pause, said = time.monotonic() + seconds, _FIRST_PAUSE, ""
    while (left := awaited()) and time.monotonic() < deadline:
        if left != said:
            say(f"{label}: waiting for {left}")
        time.sleep(max(min(pause, deadline - time.monotonic()), 0))
        pause, said = min(pause * 1.5, _LONGEST_PAUSE), left
    return left
