"""The DCMI child, with a log of every call: the bytes that a real library writes are what no manual gives."""

from __future__ import annotations

import ctypes
import json
import os
import re
from typing import Any

from .._npu import dcmi_child
from .format import DcmiCall

_MARK = "npufleet call: "
_LOGGED = re.compile(f"\n{_MARK}(.*)\n")


def _after_call(argument: Any) -> int | str:
    """A number as it is, and a buffer in hexadecimal without its trailing zeros."""
    return argument if isinstance(argument, int) else bytes(getattr(argument, "_obj", argument)).rstrip(b"\0").hex()


class _RecordingLibrary(ctypes.CDLL):
    def __getitem__(self, name: str) -> Any:
        function = super().__getitem__(name)

        def recorded(*arguments: object) -> int:
            code: int = function(*arguments)
            call: DcmiCall = {"function": name, "arguments": list(map(_after_call, arguments)), "code": code}
            # At once, since the next call may crash.
            os.write(2, f"\n{_MARK}{json.dumps(call)}\n".encode())
            return code

        return recorded


def main(library_path: str, generation_name: str) -> None:
    dcmi_child.main(library_path, generation_name, _RecordingLibrary)


def split_log(stderr: str) -> tuple[list[DcmiCall], str]:
    """The distinct calls, and what the child would have printed without them."""
    return [json.loads(line) for line in dict.fromkeys(_LOGGED.findall(stderr))], _LOGGED.sub("", stderr)
