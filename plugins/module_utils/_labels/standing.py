"""What blocks a host, from one run to the next. Only a run that checked a rule clears it."""

from __future__ import annotations

from typing import NamedTuple, Sequence

PASS, FAIL = "pass", "fail"
# Reasons that are no rules: a gate that is not narrowed is still due, and release 0.1.0 did not say why.
FULL_GATE, UNRECORDED = "full-gate", "unrecorded"
_UNPROBED, _PING = "host-unprobed", "fabric-ping"
SITE_PREFIX = "site-"


class Coverage(NamedTuple):
    """What one run has found on a host, and what it has looked at."""

    blocked_by: Sequence[str] = ()
    unchecked: Sequence[str] = ()
    # A site's check that did not run is unknown to the gate, and so is never among the unchecked.
    site_checks: Sequence[str] = ()
    # Narrowed for this run alone, and not by the site's standing policy.
    is_narrowed: bool = False
    forgotten: Sequence[str] = ()

    @property
    def is_full(self) -> bool:
        return not (self.is_narrowed or _UNPROBED in self.blocked_by)

    def clears(self, reason: str) -> bool:
        if reason == FULL_GATE:
            return self.is_full
        if reason in self.forgotten:
            return True
        if _UNPROBED in self.blocked_by:
            return False
        if reason == UNRECORDED:
            return self.is_full and _PING not in self.unchecked
        return reason not in self.unchecked and (reason in self.site_checks or not reason.startswith(SITE_PREFIX))


class Standing(NamedTuple):
    # None for a host that has no verdict.
    passes: bool | None = None
    reasons: Sequence[str] = ()


def stored(record: str | None, label: str | None, is_tainted: bool = False) -> Standing:
    reasons = sorted(filter(None, map(str.strip, (record or "").split(","))))
    if reasons or label == FAIL or (is_tainted and label != PASS):
        return Standing(False, reasons or [UNRECORDED])
    return Standing(label == PASS or None)


def settled(before: Standing, passes: bool, coverage: Coverage) -> Standing | None:
    """None where the run has nothing to say, so that what is stored stays."""
    if passes and not before.reasons:
        return Standing(True) if coverage.is_full else None
    reasons = {*coverage.blocked_by, *(reason for reason in before.reasons if not coverage.clears(reason))}
    # Otherwise a narrowed run could clear these reasons, and pass a host that the other rules have not seen.
    is_unseen = _UNPROBED in coverage.blocked_by or (coverage.is_narrowed and before.passes is None)
    if is_unseen or not (passes or coverage.blocked_by):
        reasons.add(FULL_GATE)
    return Standing(not reasons, tuple(sorted(reasons)))


def remark(before: Standing, passes: bool, after: Standing | None) -> str | None:
    """Why a host that has passed this run is not labelled so."""
    if not passes or (after or before).passes:
        return None
    reasons = set(after.reasons) if after else {FULL_GATE}
    rules = ", ".join(sorted(reasons - {FULL_GATE, UNRECORDED}))
    if rules:
        return f"still blocked by {rules}, which this run did not check. Check it, or name it in node_labels_forget"
    if UNRECORDED in reasons:
        return (
            "still blocked, and no record says why. Run the whole gate with gate_ping,"
            f" or set node_labels_forget={UNRECORDED}"
        )
    return "not labelled pass, because this run's gate was narrowed. Run the whole gate"
