"""What the gate says of a role's plan."""

from __future__ import annotations

from .._plan.plan import Plan
from .engine import UNKNOWN, Hit, Outcome, unconfirmed


def drift_of(plan: Plan) -> Outcome:
    for change in plan.changes:
        if change.finding and change.severity == UNKNOWN:
            yield unconfirmed(change.finding, [change.evidence])
        elif change.finding:
            yield Hit(change.finding, change.evidence, change.severity, change.fix, devices=change.devices)
