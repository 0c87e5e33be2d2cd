"""Holds a verdict against what the gate and the history know of the same parts."""

from __future__ import annotations

from collections.abc import Iterator

from .causes import MEANINGS
from .document import HARDWARE, JOB, NETWORK, UNKNOWN
from .inquiry import Inquiry, Sign
from .job import StalledJob
from .verdict import Accusation, Verdict

# A sick chip explains these, and a broken link the second set. Nothing outside a job explains its own exception.
_OF_LINKS = frozenset(("lost", "path", "dead-pair", "port-down", "unread", "cycle", "transfer"))
_OF_CHIPS = _OF_LINKS | {"stuck", "silent", "in-driver", "ai-core", "gone", "ecc", "device-lost", "chip-lost", "pcie"}
_ADVICE = {HARDWARE: MEANINGS["ecc"].advice, NETWORK: MEANINGS["path"].advice}
_NEAR_SECONDS = 180


class Corroboration:
    def __init__(self, job: StalledJob, inquiry: Inquiry, span: tuple[float | None, float | None]) -> None:
        """`span` is when the job can have stalled, in seconds since 1970."""
        self._job, self._inquiry, (self._earliest, self._latest) = job, inquiry, span

    def _is_timed(self, sign: Sign) -> bool:
        """Returns whether it began as the job stalled. If that time is unknown, it must be new, and still last."""
        if sign.since is None or self._earliest is None:
            return False
        if self._latest is None:
            return self._earliest <= sign.since and sign.until is None
        # Of a boot, only the end is known.
        if sign.part is None:
            return sign.since <= self._latest <= (sign.until or 0)
        return abs(sign.since - self._latest) <= _NEAR_SECONDS

    def _signs(self, blame: Accusation) -> Iterator[Sign]:
        parts = {blame.hca, blame.process.physical, None}
        for sign in self._inquiry.signs.get(blame.process.host or "", ()):
            has_lasted = sign.until is None or (self._latest is not None and self._latest <= sign.until)
            is_before = sign.since is None or sign.since <= (self._latest or float("inf"))
            if (blame.is_whole_host or sign.part in parts) and (self._is_timed(sign) or (has_lasted and is_before)):
                yield sign

    def _explains(self, sign: Sign, blame: Accusation) -> bool:
        if sign.part is None:
            return sign.kind == HARDWARE and self._is_timed(sign) and blame.cause in ("lost", "unread", "path")
        if blame.is_whole_host and sign.part != blame.hca:
            return False
        if sign.kind == NETWORK:
            return blame.cause in _OF_LINKS or (blame.cause == "silent" and self._is_timed(sign))
        return sign.kind == HARDWARE and blame.cause in _OF_CHIPS

    def _explanation(self, blame: Accusation) -> Sign | None:
        fitting = (sign for sign in self._signs(blame) if self._explains(sign, blame))
        # A boot also ends each link.
        return min(fitting, key=lambda sign: (sign.part is not None, not self._is_timed(sign)), default=None)

    def apply(self, verdict: Verdict, attempt_id: str) -> Verdict:
        if not verdict.culprits and verdict.kind in (UNKNOWN, NETWORK):
            verdict = self._decided(verdict)
        for blame in (*verdict.culprits, *verdict.suspects):
            blame.signs = [sign.text for sign in self._signs(blame)]
        verdict.suspects.sort(key=lambda blame: not blame.signs)
        if len(verdict.culprits) == 1:
            blame = verdict.culprits[0]
            sign = self._explanation(blame)
            if sign and (verdict.kind in (UNKNOWN, JOB) or sign.kind == verdict.kind == NETWORK):
                verdict.kind, blame.words, verdict.advice = sign.kind, sign.text, _ADVICE[sign.kind]
                blame.is_whole_host |= sign.part is None
            elif blame.cause == "ai-core" and self._has_failed_another_job(blame, attempt_id):
                verdict.kind, blame.detail = HARDWARE, "as under another job before"
                verdict.advice = _ADVICE[HARDWARE]
        return verdict

    def _decided(self, verdict: Verdict) -> Verdict:
        """One part that failed as the job stalled decides what the logs have left open."""
        ranks = (process for process in self._job.ranks.all if process.host in self._inquiry.signs)
        anyone = [Accusation(process, "cycle") for process in ranks if process.physical is not None]
        for blames in (verdict.suspects, anyone):
            explained = [(blame, sign) for blame in blames if (sign := self._explanation(blame))]
            # A link that is still down needs no time, if it is one end of the transfer that failed.
            timed = [
                (it, sign)
                for it, sign in explained
                if self._is_timed(sign) or (it.cause == "dead-pair" and sign.kind == NETWORK)
            ]
            if len(timed) == 1:
                blame, sign = timed[0]
                blame.cause, blame.words = "port-down" if sign.kind == NETWORK else "device-lost", sign.text
                blame.is_whole_host |= sign.part is None
                return Verdict(sign.kind, [blame])
        for blame, sign in () if verdict.suspects else explained:
            blame.words = sign.text
            verdict.suspects.append(blame)
        return verdict

    def _has_failed_another_job(self, blame: Accusation, attempt_id: str) -> bool:
        """A script that runs again fails on the same rank again, and rank 0 is often on the same chip."""
        before = self._inquiry.named_before.get((blame.process.host or "", blame.process.physical), {})
        jobs = {other.partition("-")[0] for other, cause in before.items() if cause == blame.cause}
        return (
            blame.process.rank != 0
            and blame.process.physical is not None
            and bool(jobs - {attempt_id.partition("-")[0]})
        )
