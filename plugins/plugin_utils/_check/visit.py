"""One run of the node check."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.files import HostFiles
from .callers import Caller, Response
from .noting import noted
from .reading import RunningProbe

if TYPE_CHECKING:
    from .sight import Sight

# Of node_check_timeout. The rest is for the rules, the record and the scheduler.
_PROBE_SHARE = 0.7


@dataclass(frozen=True)
class Visit:
    caller: Caller
    files: HostFiles
    # A variable that the check does not hold is empty.
    settings: Untyped
    # By the monotonic clock.
    deadline: float

    def look(self) -> Sight:
        """Probes the host, and judges it."""
        now = time.monotonic()
        reading = RunningProbe(
            self.files, self.settings, self.caller.is_quick, now + _PROBE_SHARE * (self.deadline - now)
        )
        # The rules load while the tools run.
        from .._fleet.host import Host
        from .sight import judge

        host = Host.from_record(self.settings["name"], cast(Any, reading.result()), cast(Any, self.settings))
        sight = judge(host, may_be_busy=self.caller.name is not None)
        return noted(sight, self.files, self.caller.is_quick, now, self.deadline)


def run(caller: Caller, settings: Untyped, deadline: float) -> Response:
    visit = Visit(caller, HostFiles(caller.root), defaultdict(list, settings), deadline)
    sight = visit.look()
    if sight.own_fault:
        return caller.own_fault(sight.own_fault)
    return caller.answer(sight.verdict, sight.cause, sight.details)
