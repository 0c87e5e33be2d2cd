"""JSON as the C++ and Go programs that own these files read it. Python's parser is laxer."""

from __future__ import annotations

import json
import math
import re
from typing import Any, Dict

from .files import BYTE_ORDER_MARK

# An object from a JSON or YAML file, whose keys have not been checked.
JsonObject = Dict[str, Any]

MAX_DEPTH = 32

_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)", re.IGNORECASE)
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"{text[:20]} is not a JSON value")
    return float(text)


def loads(text: str) -> Any:
    """Returns the parsed document, or raises ValueError. It skips a byte order mark that the text still has."""
    if "\0" in text:
        raise ValueError("it holds NUL bytes, as a UTF-16 file does; save it as UTF-8")
    try:
        document = json.loads(text.lstrip(BYTE_ORDER_MARK), parse_float=_finite, parse_constant=_finite)
    except json.JSONDecodeError as error:
        # Typographic quotes and full-width commas look right in an editor.
        found = error.doc[error.pos : error.pos + 1]
        raise ValueError(f"{error}{'' if found.isascii() else f', at the character {found!a}'}") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    for escape in _ESCAPE.finditer(text):
        if escape.group(1):
            raise ValueError(f"{escape.group()} is half of a character")
    level = [document]
    for __ in range(MAX_DEPTH + 1):
        containers = [value for value in level if isinstance(value, (dict, list))]
        level = [child for value in containers for child in (value.values() if isinstance(value, dict) else value)]
    if containers:
        raise ValueError(_TOO_DEEP)
    return document
