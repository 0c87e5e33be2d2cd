"""One run of the node check."""

from __future__ import annotations

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.files import HostFiles
from ...module_utils._repair.records import CHECK_MARK_PATH
from .callers import DETECTOR, EPILOG, HEALTH_CHECK, NHC, OF_SLURM, UNKNOWN, Caller, Response
from .noting import noted
from .our_work import our_work
from .reading import RunningProbe

if TYPE_CHECKING:
    from .sight import Sight
    from .slurm import Clients

# Of node_check_timeout. The rest is for the rules, the record and the scheduler.
_PROBE_SHARE = 0.7
# Of the time that is left, for each later look, and the most for a pause or for what the answer does not need.
_AGAIN_SHARE, _SHORT_SHARE = 0.5, 0.25
# Of node_check_timeout, before each later look. All but the first are the grace for a job's last processes.
_PAUSES = (0.04, 0.08, 0.16)
# They also run on a node that is out of service.
_PERIODIC = (HEALTH_CHECK, NHC, DETECTOR)


@dataclass(frozen=True)
class Visit:
    caller: Caller
    files: HostFiles
    # A variable that the check does not hold is empty.
    settings: Untyped
    # By the monotonic clock.
    deadline: float

    def _slurm(self, until: float) -> Clients:
        from .slurm import Clients

        return Clients(self.files, self.settings["name"], until)

    def _after(self, share: float) -> float:
        """Returns when this share of the time that is left has passed."""
        now = time.monotonic()
        return now + share * (self.deadline - now)

    def look(self, is_quick: bool, share: float) -> Sight:
        """Probes the host, and judges it."""
        reading = RunningProbe(self.files, self.settings, is_quick, self._after(share))
        # The rules load while the tools run.
        from .._fleet.host import Host
        from .sight import judge

        host = Host.from_record(self.settings["name"], cast(Any, reading.result()), cast(Any, self.settings))
        sight = judge(host, may_be_busy=self.caller.name is not None)
        if self.caller.name != EPILOG:
            return sight
        from .leftovers import EndedJob

        return EndedJob(self.files, self._slurm(self._after(_AGAIN_SHARE))).add_leftovers(sight)

    def settled_look(self) -> Sight:
        """Looks again, in full, before a block counts. A tool may have failed once, and a quick look lacks context."""
        sight = self.look(self.caller.is_quick, _PROBE_SHARE)
        # Only now, so that the rules load while the tools run.
        from .sight import TOO_SLOW

        for pause in _PAUSES if self.caller.name else (0,) * self.caller.is_quick:
            if not sight.blocking or sight.own_fault:
                break
            is_grace = _has_only_leftovers(sight)
            if pause > _PAUSES[0] and not is_grace:
                break
            time.sleep(
                max(min(pause * self.settings["node_check_timeout"], self._after(_SHORT_SHARE) - time.monotonic()), 0)
            )
            again = self.look(is_grace, _AGAIN_SHARE)
            # A look that has run out of time knows less than the one before.
            if again.verdict == UNKNOWN and again.own_fault in (None, TOO_SLOW):
                break
            sight = again
        return sight

    def answer(self, sight: Sight) -> Response:
        if self.caller.name in OF_SLURM and (sight.blocking or self.files.exists(CHECK_MARK_PATH)):
            from .taking_out import BlockedNode, withdraw

            if sight.blocking:
                return BlockedNode(self.caller, self.files, self.settings, self._slurm(self.deadline), sight).take_out()
            withdraw(self.caller, self.files, self._slurm(self._after(_SHORT_SHARE)))
        return self.caller.answer(sight.verdict, sight.cause, sight.details)


def _has_only_leftovers(sight: Sight) -> bool:
    from .._rules.catalogue import LEFTOVER_RULES

    return all(one["rule"] in LEFTOVER_RULES for one in sight.blocking)


def run(caller: Caller, settings: Untyped, deadline: float) -> Response:
    visit = Visit(caller, HostFiles(caller.root), defaultdict(list, settings), deadline)
    work = caller.name in _PERIODIC and our_work(visit.files)
    if work:
        return caller.own_fault(f"nothing was read, since {work}")
    began = time.monotonic()
    sight = noted(visit.settled_look(), visit.files, caller.is_quick, began, deadline)
    if sight.own_fault:
        return caller.own_fault(sight.own_fault)
    return visit.answer(sight)
