"""What the pages share: their files, and the one way in which text enters them."""

from __future__ import annotations

from html import escape
from pathlib import Path

from .._fleet.text import printable


def page_part(name: str) -> str:
    return (Path(__file__).with_name("page_parts") / name).read_text(encoding="utf-8")


def tag(name: str, text: object, classes: str = "") -> str:
    return f'<{name} class="{classes}">{escape(printable(str(text)))}</{name}>'
