"""What Python 3.7 lacks, for the controller's code that the node check takes to a host."""

from __future__ import annotations

import sys
from typing import Any, Callable

if sys.version_info >= (3, 8):
    from functools import cached_property
    from typing import Literal, Protocol
else:
    Protocol = object

    class Literal:
        def __class_getitem__(cls, values: object) -> type:
            return str

    class cached_property:  # noqa: N801
        def __init__(self, compute: Callable[[Any], object]) -> None:
            self._compute = compute

        def __get__(self, instance: object, owner: type) -> object:
            value = instance.__dict__[self._compute.__name__] = self._compute(instance)
            return value


__all__ = ["Literal", "Protocol", "cached_property"]
