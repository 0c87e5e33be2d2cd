"""The order of the vendor's driver releases."""

from __future__ import annotations

import re
from functools import lru_cache


@lru_cache(maxsize=256)
def release_of(version: str) -> list[tuple[int, int]]:
    """Returns a version's sort key, which is empty for other text. 24.1.rc3 comes after 24.1, and before 24.1.0."""
    match = re.fullmatch(r"v?(\d{1,9}\.\w[\w.-]{0,40}|\d{1,9})", version.lower(), re.ASCII)
    parts = re.findall(r"([a-z]*)(\d+)", match[1]) if match else []
    return [(0 if letters else 1, int(number)) for letters, number in parts]
