"""When a host that is out gets its support bundle, and how its order then names it."""

from __future__ import annotations

import os

from .._fleet.text import printable
from .remedies import REBOOT, RESET
from .subject import Order
from .ticket import NO_BUNDLE


def destroys_evidence(order: Order) -> bool:
    return bool(order.attempt and order.attempt["remedy"] in (RESET, REBOOT))


def needs_bundle(order: Order) -> bool:
    """A quarantine gets one. If that is gone, as with a job of Tower, it gets another while the evidence lasts."""
    record = order.record
    if not (record and record.get("bundle")):
        return bool(record and (NO_BUNDLE in (order.ticket or "") or destroys_evidence(order)))
    is_late = any(it["remedy"] in (RESET, REBOOT) and it["time"] >= record["since"] for it in record["journal"])
    return destroys_evidence(order) and not is_late and not os.path.exists(record["bundle"])


def name_bundle(order: Order, path: str) -> None:
    order.record = order.record and {**order.record, "bundle": path}
    order.ticket = order.ticket and order.ticket.replace(NO_BUNDLE, printable(path))
