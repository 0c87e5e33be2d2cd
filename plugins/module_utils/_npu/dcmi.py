"""Reads the chips through libdcmi, in a child process with a deadline."""

from __future__ import annotations

import json
import sys
import time
from typing import TYPE_CHECKING

from .._host import payload
from .._host.errors import Refusal
from .._host.tools import Runner
from .generations import Generation
from .install import Install

if TYPE_CHECKING:
    # This import also puts the child into Ansible's payload.
    from . import dcmi_child

# Of the timeout, after which the child asks for no more signs of health.
_HEALTH_SHARE = 0.8


class NoUsableLibraryError(Refusal):
    """The library is absent, does not load or is too old. That is no fault of the hardware."""


def read_chips(runner: Runner, install: Install, generation: Generation | None, health: bool) -> dcmi_child.Listing:
    library = next(filter(runner.files.exists, install.dcmi_paths), None)
    if library is None:
        raise NoUsableLibraryError(f"there is no {install.dcmi_paths[0]}")
    # The child finds this code where we did: inside Ansible's payload.
    program = f"import sys; sys.path[:] = sys.argv[3:]; from {payload.__name__} import compile_once; compile_once()"
    health_until = time.monotonic() + _HEALTH_SHARE * runner.timeout if health else None
    program += f"; from {__name__}_child import main; main(*sys.argv[1:3], health_until={health_until})"
    arguments = [runner.files.local(library), generation.name if generation else "", *sys.path]
    answer = runner.launch(
        [sys.executable, "-BS", "-c", program, *arguments], library, time.monotonic() + runner.timeout
    )
    try:
        report = json.loads(answer.stdout)
    except ValueError:
        raise answer.failure() from None
    if "unusable" in report:
        raise NoUsableLibraryError(f"{library} is unusable: {report['unusable']}")
    if "failed" in report:
        raise Refusal(report["failed"])
    listing: dcmi_child.Listing = report
    return listing
