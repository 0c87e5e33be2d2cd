"""The DCMI child, with a log of every call: the bytes that a real library writes are what no manual gives."""

from __future__ import annotations

import ctypes
import json
import os
import re
from typing import Any, Callable

from .._host.errors import Facts
from .._npu import dcmi_child

_MARK = "npufleet call: "
_LOGGED = re.compile(f"\n{_MARK}(.*)\n")


def _after_call(argument: Any) -> int | str:
    """A number as it is, and a buffer in hexadecimal without its trailing zeros."""
    return argument if isinstance(argument, int) else bytes(getattr(argument, "_obj", argument)).rstrip(b"\0").hex()


class _RecordingLibrary(ctypes.CDLL):
    def __getitem__(self, name: str) -> Callable[..., int]:  # type: ignore[override]
        function = super().__getitem__(name)

        def recorded(*arguments: object) -> int:
            code: int = function(*arguments)
            call = {"function": name, "arguments": list(map(_after_call, arguments)), "code": code}
            # At once, since the next call may crash.
            os.write(2, f"\n{_MARK}{json.dumps(call)}\n".encode())
            return code

        return recorded


def main(*arguments: str) -> None:
    ctypes.CDLL = _RecordingLibrary  # type: ignore[misc]
    dcmi_child.main(*arguments)


def split_log(stderr: str) -> tuple[list[Facts], str]:
    """The distinct calls, and what the child would have printed without them."""
    return [json.loads(line) for line in dict.fromkeys(_LOGGED.findall(stderr))], _LOGGED.sub("", stderr)
