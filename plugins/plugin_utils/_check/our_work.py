"""Whether we are changing or loading the host. A probe would hold the driver open, and find faults that are none."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from ...module_utils._burn_in.job import FOLDER
from ...module_utils._host.errors import Gaps
from ...module_utils._host.files import HostFiles
from ...module_utils._repair.records import is_open, read_repairs
from ...module_utils._rollout.journal import RUNNING, Step, unfinished_roll

# A burn-in that was killed leaves its folder, and must not switch the check off for good.
_LONGEST_ROUND_SECONDS = 2 * 3600


def our_work(files: HostFiles) -> str | None:
    roll, hold = unfinished_roll(files), read_repairs(files, Gaps())["quarantine"]
    if roll and roll["state"] == RUNNING and roll["step"] in (Step.INSTALL.value, Step.CONVERGE.value):
        return f"the roll {roll['id']} is changing this host"
    if hold and is_open(hold) and any(attempt["outcome"] is None for attempt in hold["journal"][-1:]):
        return "repair is applying a remedy"
    with suppress(OSError):
        if abs(time.time() - os.stat(files.local(FOLDER)).st_mtime) < _LONGEST_ROUND_SECONDS:
            return "a burn-in is loading this host"
    return None
