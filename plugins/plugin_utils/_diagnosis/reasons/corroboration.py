"""Holds a verdict against what the gate and the history know of the same parts."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..causes import MEANINGS
from ..document import HARDWARE, JOB, NETWORK, UNKNOWN
from ..inquiry import Inquiry, Sign
from ..job.stall import StalledJob
from .verdict import Accusation, Verdict

# A broken link explains these, and a sick chip the second set. Nothing outside a job explains its own exception.
_OF_LINKS = frozenset(("lost", "path", "dead-pair", "port-down", "unread", "absent", "cycle", "transfer"))
_OF_CHIPS = _OF_LINKS | {"stuck", "silent", "in-driver", "ai-core", "gone", "killed"}
_OF_HOSTS = ("lost", "unread", "path", "dead-pair")
_CAUSES = {HARDWARE: "device-lost", NETWORK: "port-down"}
_NEAR_SECONDS = 180


class Corroboration:
    def __init__(self, job: StalledJob, inquiry: Inquiry, failed_at: float | None, running_since: float | None) -> None:
        """Both times are seconds since 1970. A job that hangs may show no time of its failure."""
        self._job, self._inquiry, self._failed_at, self._running_since = job, inquiry, failed_at, running_since

    def apply(self, verdict: Verdict, job_id: str) -> Verdict:
        if not verdict.culprits and verdict.kind in (UNKNOWN, NETWORK):
            verdict = self._decided(verdict)
        elif [blame.cause for blame in verdict.culprits] == ["dead-pair"] * 2:
            verdict = self._one_of(verdict.culprits) or verdict
        for blame in (*verdict.culprits, *verdict.suspects):
            blame.signs = list(self._signs(blame))
        verdict.suspects.sort(key=lambda blame: not blame.signs)
        if len(verdict.culprits) != 1:
            return verdict
        blame = verdict.culprits[0]
        sign = self._explanation(blame)
        if sign and (verdict.kind in (UNKNOWN, JOB) or sign.kind == verdict.kind == NETWORK):
            return _explained(blame, sign)
        if blame.cause == "ai-core" and self._has_failed_another_job(blame, job_id):
            blame.detail = "as under another job before"
            return Verdict(HARDWARE, [blame], advice=MEANINGS[_CAUSES[HARDWARE]].advice)
        return verdict

    def _decided(self, verdict: Verdict) -> Verdict:
        """One part that failed as the job stalled decides what the logs have left open."""
        ranks = (it for it in self._job.ranks.all if it.physical is not None and self._inquiry.signs.get(it.host or ""))
        anyone = [Accusation(process, "cycle") for process in ranks]
        if decided := self._one_of(verdict.suspects) or self._one_of(anyone):
            return decided
        for blame in [] if verdict.suspects else anyone:
            if sign := self._explanation(blame):
                blame.words = sign.text
                verdict.suspects.append(blame)
        return verdict

    def _one_of(self, blames: list[Accusation]) -> Verdict | None:
        explained = [(blame, sign) for blame in blames if (sign := self._explanation(blame))]
        # A link that is still down needs no time, if it is one end of the transfer that failed.
        sure = [
            it for it in explained if self._is_timed(it[1]) or (it[0].cause == "dead-pair" and it[1].kind == NETWORK)
        ]
        if len(sure) != 1:
            return None
        blame, sign = sure[0]
        blame.cause = _CAUSES[sign.kind]
        return _explained(blame, sign)

    def _is_timed(self, sign: Sign) -> bool:
        """Returns whether it began as the job stalled. If that time is unknown, it must be new, and still last."""
        if sign.since is None:
            return False
        if self._failed_at is None:
            return (self._running_since or math.inf) <= sign.since and sign.until is None
        # Of a boot, only the end is known.
        if sign.part is None:
            return sign.since <= self._failed_at <= (sign.until or 0)
        return abs(sign.since - self._failed_at) <= _NEAR_SECONDS

    def _signs(self, blame: Accusation) -> Iterator[Sign]:
        """Yields what was wrong with the part when the job stalled."""
        then, parts = self._failed_at or math.inf, {blame.hca, blame.process.physical, None}
        for sign in self._inquiry.signs.get(blame.process.host or "", ()):
            was_there = (sign.since or 0) <= then <= (sign.until or math.inf)
            if (blame.is_whole_host or sign.part in parts) and (was_there or self._is_timed(sign)):
                yield sign

    def _explains(self, sign: Sign, blame: Accusation) -> bool:
        if sign.part is None:
            return sign.kind == HARDWARE and self._is_timed(sign) and blame.cause in _OF_HOSTS
        if blame.is_whole_host and sign.part != blame.hca:
            return False
        if sign.kind == NETWORK:
            return blame.cause in _OF_LINKS or (blame.cause == "silent" and self._is_timed(sign))
        return sign.kind == HARDWARE and blame.cause in _OF_CHIPS

    def _explanation(self, blame: Accusation) -> Sign | None:
        fitting = (sign for sign in self._signs(blame) if self._explains(sign, blame))
        # A boot also ends each link.
        return min(fitting, key=lambda sign: (sign.part is not None, not self._is_timed(sign)), default=None)

    def _has_failed_another_job(self, blame: Accusation, job_id: str) -> bool:
        """A script that runs again fails on the same rank again, and rank 0 is often on the same chip."""
        process = blame.process
        before = self._inquiry.named_before.get((process.host or "", process.physical), {})
        has_other = any(cause == blame.cause and not attempt.startswith(job_id) for attempt, cause in before.items())
        return has_other and process.rank != 0 and process.physical is not None and not blame.is_whole_host


def _explained(blame: Accusation, sign: Sign) -> Verdict:
    blame.words, blame.explanation = sign.text, sign
    blame.is_whole_host |= sign.part is None
    return Verdict(sign.kind, [blame], advice=MEANINGS[_CAUSES[sign.kind]].advice)
