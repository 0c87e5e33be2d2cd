"""What a bundle keeps of the files and outputs that tell of the job's software."""

from __future__ import annotations

from .names import Names


def reduced(path: str, text: str, names: Names) -> str | None:
    """Returns what a bundle keeps of the file, or None for a file of another kind."""
    return None


def output(words: list[str], stdout: str, names: Names) -> str:
    """Returns what a bundle keeps of a command's output. That of another command stays as it is."""
    return stdout
