"""What a run says at its end."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote

from ...module_utils._host.edits import json_text
from ...module_utils._repair.records import TICKET, Breaker
from .._fleet.action import write_on_controller
from .._fleet.text import printable
from . import breaker
from .run import Run
from .subject import QUARANTINE, STUCK

SCHEMA = 1
_MAX_LINES = 40


class HostOutcome(TypedDict):
    state: str
    reason: str


class Report(TypedDict):
    """repair.json."""

    schema: int
    mode: str
    check: bool
    verdict: str
    hosts: dict[str, HostOutcome]
    tickets: dict[str, str]
    breaker: Breaker | None
    summary: list[str]


def write_report(run: Run, is_check: bool) -> Report:
    folder, orders = Path(run.settings["npufleet_report_dir"]).expanduser().absolute(), run.orders
    tickets = {name: order.ticket for name, order in orders.items() if order.ticket}
    undone = [] if is_check else run.in_state(STUCK, *[TICKET] * (run.mode != QUARANTINE))
    counts = ", ".join(f"{count} {state}" for state, count in Counter(it.state for it in orders.values()).items())
    summary = [f"{run.mode.capitalize()}{' (check only)' * is_check}: {counts or 'nothing to do'}"]
    if run.breaker:
        summary.append(f"The breaker would trip: {run.breaker['reason']}" if is_check else breaker.refusal(run.breaker))
    summary += [f"{name} {order.state}: {order.why}" for name, order in orders.items()][:_MAX_LINES]
    summary += [f"and {len(orders) - _MAX_LINES} more hosts"] * (len(orders) > _MAX_LINES)
    summary += [f"{name} is left as it is: it needs nothing of {run.mode}" for name in run.named if name not in orders][
        :8
    ]
    summary += [f"Tickets: {folder / 'tickets'}"] * (bool(tickets) and not is_check)
    report: Report = {
        "schema": SCHEMA,
        "mode": run.mode,
        "check": is_check,
        "verdict": "fail" if undone or run.breaker else "pass",
        "hosts": {name: {"state": order.state, "reason": order.why} for name, order in orders.items()},
        "tickets": tickets,
        "breaker": run.breaker,
        "summary": [*map(printable, summary), f"Report: {folder / 'repair.json'}"],
    }
    for name, text in () if is_check else tickets.items():
        write_on_controller(folder / "tickets" / f"{quote(name, safe='')}.txt", text)
    write_on_controller(folder / "repair.json", json_text(report))
    return report
