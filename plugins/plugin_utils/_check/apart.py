"""Work in a process of its own, which can be stuck in a driver or on a disk without holding the check."""

from __future__ import annotations

import json
import os
import select
import signal
from typing import IO, Callable, NoReturn

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, our_bug


def _serve(pipe: IO[bytes], work: Callable[[], Untyped]) -> NoReturn:
    try:
        # The caller waits until the check's output is closed.
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nothing, stream)
        try:
            answer = work()
        except Refusal as error:
            answer = {"failure": str(error)}
        except Exception as error:  # noqa: BLE001
            answer = {"failure": our_bug(error)}
        with pipe:
            pipe.write(json.dumps(answer).encode())
        # It raises once no tool is left. Until then, the work's locks are kept.
        while os.wait():
            pass
    finally:
        os._exit(0)


class Apart:
    def __init__(self, work: Callable[[], Untyped]) -> None:
        self._pipe, other_end = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            _serve(os.fdopen(other_end, "wb"), work)
        os.close(other_end)

    def answer(self, seconds: float) -> Untyped | None:
        """Returns the work's result, or its `failure`. Returns None if it is late, and then it goes on alone."""
        with os.fdopen(self._pipe, "rb") as pipe:
            if not select.select([pipe], [], [], max(seconds, 0))[0]:
                return None
            return dict(json.loads(pipe.read() or '{"failure": "its process was killed"}'))

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
