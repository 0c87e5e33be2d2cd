"""Where the node check starts. Whatever goes wrong from here on, it answers as its caller expects, and in time."""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from ...module_utils._host.errors import Refusal, our_bug
from ...module_utils._host.payload import compile_once
from .callers import Caller, Response, caller_of


def _end(answer: Response) -> NoReturn:
    # Not through sys.exit, which would wait for threads that are stuck in the driver.
    try:
        os.write(1, answer.text.encode("utf-8", "replace") + b"\n")
    finally:
        os._exit(answer.status)


def _own_fault(caller: Caller, why: str) -> Response:
    """Also tells the next gate, since Slurm takes this answer for a pass."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    # The fault may be in these very files, or be a root that does not exist.
    with suppress(Exception):
        from .noting import note_own_fault

        note_own_fault(caller.root, why, caller.is_quick)
    return caller.own_fault(why)


def _run(caller: Caller, settings_text: bytes, started: float) -> Response:
    settings = json.loads(settings_text)
    seconds = settings["node_check_timeout"]
    signal.signal(signal.SIGALRM, lambda *__: _end(_own_fault(caller, f"it did not end within {seconds:g} s")))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    compile_once()
    from .visit import run

    return run(caller, settings, started + seconds)


def main(settings_text: bytes) -> NoReturn:
    started = time.monotonic()
    caller = caller_of(sys.argv[1:], os.environ)
    try:
        _end(caller.own_fault(caller.mistake) if caller.mistake else _run(caller, settings_text, started))
    except Refusal as error:
        _end(_own_fault(caller, str(error)))
    except Exception as error:  # noqa: BLE001
        _end(_own_fault(caller, our_bug(error)))
