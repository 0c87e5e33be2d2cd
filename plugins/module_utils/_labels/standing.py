"""What blocks a host's label, from one run to the next. The controller says which reasons a run has cleared."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

PASS, FAIL = "pass", "fail"
# Reasons that are no rules: a gate that is not narrowed is still due, and release 0.1.0 did not say why.
FULL_GATE, UNRECORDED = "full-gate", "unrecorded"


class Coverage(NamedTuple):
    """What one run has found on a host, and what it has proven gone. Times are in UTC."""

    blocked_by: Sequence[str] = ()
    cleared: Sequence[str] = (FULL_GATE,)
    # By rule, when its last incident closed.
    closed: Mapping[str, str] = {}
    # When the host's probe began, and the present time.
    asked_at: str = ""
    now: str = ""

    def clears(self, reason: str, since: str = "") -> bool:
        """Returns whether this run clears the reason. It clears none that a run with newer facts has found."""
        # A time in the future comes from a wrong clock.
        is_overtaken = self.asked_at < since <= self.now
        return not is_overtaken and (reason in self.cleared or self.closed.get(reason, "") > since)


class Standing(NamedTuple):
    # None for a host that has no verdict.
    passes: bool | None = None
    reasons: Sequence[str] = ()
    # When the last of them was added.
    since: str = ""


def stored(record: str | None, since: str | None, label: str | None, is_tainted: bool = False) -> Standing:
    reasons = sorted(filter(None, map(str.strip, (record or "").split(","))))
    if reasons or label == FAIL or (is_tainted and label != PASS):
        return Standing(False, reasons or [UNRECORDED], since or "")
    return Standing(label == PASS or None)


def settled(before: Standing, passes: bool, coverage: Coverage) -> Standing | None:
    """Returns the standing after this run, or None if the run has nothing to say and the stored one stays."""
    is_whole = FULL_GATE in coverage.cleared
    if passes and not (before.reasons or coverage.blocked_by):
        return Standing(True) if is_whole else None
    reasons = {*coverage.blocked_by, *(it for it in before.reasons if not coverage.clears(it, before.since))}
    # Otherwise a narrowed run could clear these reasons, and pass a host that the other rules have not seen.
    is_unseen = "host-unprobed" in coverage.blocked_by or (not is_whole and before.passes is None)
    if is_unseen or not (passes or coverage.blocked_by):
        reasons.add(FULL_GATE)
    since = coverage.now if reasons - set(before.reasons) else before.since if reasons else ""
    return Standing(not reasons, tuple(sorted(reasons)), since)


def remark(before: Standing, passes: bool, after: Standing | None) -> str | None:
    """Returns why a host that has passed this run is not labelled so."""
    if not passes or (after or before).passes:
        return None
    reasons = set(after.reasons) if after else {FULL_GATE}
    rules = ", ".join(sorted(reasons - {FULL_GATE, UNRECORDED}))
    if rules:
        return (
            f"still blocked by {rules}, which this run has not proven gone. Check it, or name it in node_labels_forget"
        )
    if UNRECORDED in reasons:
        return (
            "still blocked, and no record says why. Run the whole gate with gate_ping,"
            f" or set node_labels_forget={UNRECORDED}"
        )
    return "not labelled pass, because this run's gate was narrowed. Run the whole gate"
