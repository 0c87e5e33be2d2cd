"""The DCMI child, with a log of every call: the bytes that a real library writes are what no manual gives."""

from __future__ import annotations

import ctypes
import json
import os
import re
from typing import Any

from .._npu import dcmi_child
from .._npu.dcmi_abi import text_of
from .._npu.dcmi_health import Label
from .format import DcmiCall
from .names import Names

_MARK = "npufleet call: "
_LOGGED = re.compile(f"\n{_MARK}(.*)\n")


def _after_call(argument: Any) -> int | str:
    """Returns a number as it is, and a buffer in hexadecimal without its trailing zeros."""
    if isinstance(argument, ctypes.Structure):
        # A small structure that is passed by value travels as one number.
        return int.from_bytes(bytes(argument), "little")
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


def main(library_path: str, generation_name: str, health_until: float | None) -> None:
    dcmi_child.main(library_path, generation_name, _RecordingLibrary, health_until)


def without_serial(call: DcmiCall, names: Names) -> DcmiCall:
    """Returns the call with only a stand-in serial number on the board's label, whose other texts are free."""
    if "elabel" not in call["function"]:
        return call
    *numbers, written = call["arguments"]
    serial = text_of(bytes.fromhex(str(written))[Label.serial.offset :].partition(b"\0")[0])
    stand_in = serial if serial == "NA" else names.stand_in(serial)
    return {**call, "arguments": [*numbers, (bytes(Label.serial.offset) + stand_in.encode()).rstrip(b"\0").hex()]}


def split_log(stderr: str) -> tuple[list[DcmiCall], str]:
    """Returns the distinct calls, and what the child would have printed without them."""
    return [json.loads(line) for line in dict.fromkeys(_LOGGED.findall(stderr))], _LOGGED.sub("", stderr)
