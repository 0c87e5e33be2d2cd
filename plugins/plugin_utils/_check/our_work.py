"""Whether a roll or a repair is working on the driver. A probe would hold it open, and find faults that are none."""

from __future__ import annotations

from ...module_utils._host.errors import Gaps
from ...module_utils._host.files import HostFiles
from ...module_utils._repair.records import is_open, read_repairs
from ...module_utils._rollout.journal import RUNNING, Step, unfinished_roll


def our_work(files: HostFiles) -> str | None:
    roll, hold = unfinished_roll(files), read_repairs(files, Gaps())["quarantine"]
    if roll and roll["state"] == RUNNING and roll["step"] in (Step.INSTALL.value, Step.CONVERGE.value):
        return f"the roll {roll['id']} is changing this host"
    if hold and is_open(hold) and any(attempt["outcome"] is None for attempt in hold["journal"][-1:]):
        return "repair is applying a remedy"
    return None
