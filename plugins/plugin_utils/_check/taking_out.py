"""Takes a blocked node out of Slurm's service, and tidies up after one that passes again. It never resumes a node."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass

from ...module_utils._facts.repair import CheckMark
from ...module_utils._facts.typed import Untyped
from ...module_utils._host import stored, writing
from ...module_utils._host.errors import Gaps, Refusal, excerpt
from ...module_utils._host.files import HostFiles
from ...module_utils._repair.records import CHECK_MARK_PATH, read_check_mark
from ...module_utils._slurm.reasons import CHECK_MARK
from .._rules.catalogue import LEFTOVER_RULES
from . import claims
from .callers import EPILOG, HEALTH_CHECK, NHC, PROLOG, Caller, Response
from .sight import Sight
from .slurm import Clients

_MAX_RULES, _MAX_TIMES = 6, 16


def withdraw(caller: Caller, files: HostFiles, slurm: Clients) -> None:
    """Removes the claim and the mark. A node that is out keeps them, for the budget and for repair."""
    with suppress(Refusal):
        if slurm.are_installed:
            own = slurm.own_row()
            if own.is_out:
                return
            if own.comment != claims.without_claim(own.comment):
                slurm.update(f"Comment={claims.without_claim(own.comment)}")
        # Without Slurm's word, only a new job shows that the node is in service.
        if slurm.are_installed or caller.name == PROLOG:
            writing.remove(files, CHECK_MARK_PATH)


@dataclass
class BlockedNode:
    caller: Caller
    files: HostFiles
    settings: Untyped
    slurm: Clients
    sight: Sight

    @property
    def _rules(self) -> list[str]:
        return list(dict.fromkeys(one["rule"] for one in self.sight.blocking))[:_MAX_RULES]

    @property
    def _reason(self) -> str:
        """The rules come first, as in the reason of a quarantine."""
        first = self.sight.blocking[0]
        words = f"{first['message']} ({first['evidence'][self.sight.host.name][0]})"
        return excerpt(f"{', '.join(self._rules)}: {words}".replace('"', "'"))

    def _answer(self, outcome: str, is_spared: bool = False) -> Response:
        sight = self.sight
        # Slurm logs a health check's line only with a status other than 0.
        spares_node = is_spared and self.caller.name != HEALTH_CHECK
        cause = f"{sight.cause}. {'Not drained, since ' if is_spared else ''}{outcome}" if outcome else sight.cause
        return self.caller.answer(sight.verdict, cause, sight.details, spares_node)

    def _mark(self, slurm_drains: bool = False) -> None:
        old = read_check_mark(self.files, Gaps()) or {"reason": "", "failed_at": [], "left_on": []}
        left = (one.get("devices", {}) for one in self.sight.blocking if one["rule"] in LEFTOVER_RULES)
        chips = {chip for by_host in left for own in by_host.values() for chip in own if isinstance(chip, int)}
        mark: CheckMark = {
            "reason": self._reason,
            "failed_at": [*old["failed_at"], int(time.time())][-_MAX_TIMES:] if slurm_drains else old["failed_at"],
            "left_on": sorted(chips.union(old["left_on"])),
        }
        # A full disk must not keep a sick node in service.
        with suppress(Refusal):
            stored.replace(self.files, CHECK_MARK_PATH, old, mark, check_mode=False)

    def _claim(self) -> tuple[claims.Row, str | None]:
        """Returns the node, and why it must stay in service."""
        own = self.slurm.own_row()
        if own.is_out:
            return own, None
        self.slurm.update(f"Comment={claims.with_claim(own.comment, self._rules, time.time())}")
        own, others = self.slurm.rows()
        limit = self.settings["node_check_max_drained"]
        return own, None if own.is_out else claims.objection(own, others, self._rules, limit, time.time())

    def take_out(self) -> Response:
        name = self.caller.name
        if name == HEALTH_CHECK and not self.settings["node_check_drain"]:
            return self._answer("that needs node_check_drain: true", is_spared=True)
        self._mark(slurm_drains=name in (PROLOG, EPILOG) and not self.slurm.are_installed)
        if not self.slurm.are_installed:
            return self._answer("scontrol or sinfo is missing" if name == HEALTH_CHECK else "", name == HEALTH_CHECK)
        try:
            own, objection = self._claim()
        except Refusal as error:
            return self._answer(f"Slurm has not said how many nodes are blocked: {error}", is_spared=True)
        if objection:
            return self._answer(objection, is_spared=True)
        if own.is_out or name == NHC:
            return self._answer("")
        # Slurm keeps this reason after a prolog or an epilog. Its own would name neither the check nor the cause.
        try:
            self.slurm.update("State=DRAIN", f"Reason={CHECK_MARK}{self._reason}")
        except Refusal as error:
            self._mark(slurm_drains=name != HEALTH_CHECK)
            return self._answer(str(error), is_spared=name == HEALTH_CHECK)
        return self._answer("The node is drained")
