"""Variables that take several shapes, as a survey or `-e name=value` gives them: always as text."""

from __future__ import annotations

from typing import Any

from ...module_utils._host import strict_json
from ...module_utils._host.errors import Refusal


def from_text(name: str, value: object) -> Any:
    """Returns the value. Text that opens with a bracket or a brace is JSON, and blank text is None."""
    if not isinstance(value, str):
        return value
    if not value.lstrip().startswith(("[", "{")):
        return value.strip() or None
    try:
        return strict_json.loads(value)
    except ValueError as error:
        raise Refusal(f"{name} is text that starts like JSON, but is not: {error}") from None
