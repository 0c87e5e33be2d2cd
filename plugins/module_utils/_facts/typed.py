"""TypedDict for hosts, whose Python 3.7 has none. Only mypy reads the declarations, so a plain dict will do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Dict

if TYPE_CHECKING:
    from typing_extensions import NotRequired, TypedDict
else:
    NotRequired = None

    class TypedDict(dict):
        def __init_subclass__(cls, total: bool = True) -> None:
            """Takes the keyword of the real one."""


__all__ = ["NotRequired", "TypedDict", "Untyped"]

# What Ansible hands over or takes back, and a file that has not been checked yet. Everything else has a type.
Untyped = Dict[str, Any]
