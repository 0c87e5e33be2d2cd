"""What a run says at its end."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote

from ...module_utils._facts.repair import Breaker
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from ...module_utils._repair.records import RELEASED, TICKET
from .._fleet.files import write_on_controller
from .._fleet.text import listed, printable
from . import breaker
from .evidence import needs_bundle
from .run import RepairRun
from .subject import REPAIR, STUCK

SCHEMA = 1
_MAX_LINES = 40


class HostOutcome(TypedDict):
    state: str
    reason: str


class RepairReport(TypedDict):
    """repair.json."""

    schema: int
    mode: str
    check: bool
    verdict: str
    hosts: dict[str, HostOutcome]
    tickets: dict[str, str]
    bundles: dict[str, str]
    breaker: Breaker | None
    summary: list[str]


def write_unfinished(folder: str, mode: str, is_check: bool, cause: str) -> None:
    """Replaces an earlier report, which may say pass, with a failed one until this run has its own."""
    summary = [f"{mode.capitalize()}: {cause}"]
    empty: Untyped = {"hosts": {}, "tickets": {}, "bundles": {}, "breaker": None}
    report = {"schema": SCHEMA, "mode": mode, "check": is_check, "verdict": "fail", **empty, "summary": summary}
    write_on_controller(Path(folder, "repair.json").expanduser().absolute(), json_text(report))


def _write_ticket(folder: Path, name: str, text: str | None) -> None:
    path = folder / "tickets" / f"{quote(name, safe='')}.txt"
    if text:
        write_on_controller(path, text)
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"cannot remove {path} on the controller: {error.strerror}") from error


def needing_a_person(run: RepairRun) -> list[str]:
    return run.in_state(STUCK, TICKET) if run.mode == REPAIR else run.in_state(STUCK)


def write_report(run: RepairRun, is_check: bool) -> RepairReport:
    folder, orders = Path(run.settings["npufleet_report_dir"]).expanduser().absolute(), run.orders
    tickets = {name: order.ticket for name, order in orders.items() if order.ticket}
    bundles = {name: it.record["bundle"] for name, it in orders.items() if it.record and it.record.get("bundle")}
    counts = ", ".join(f"{count} {state}" for state, count in Counter(it.state for it in orders.values()).items())
    summary = [f"{run.mode.capitalize()}{' (check only)' if is_check else ''}: {counts or 'nothing to do'}"]
    if run.breaker:
        summary.append(
            f"The breaker would trip: {run.breaker['reason']}"
            if is_check and run.has_tripped
            else breaker.refusal(run.breaker, run.mode, run.settings)
        )
    summary += [f"{name} {order.state}: {order.why}" for name, order in orders.items()][:_MAX_LINES]
    if len(orders) > _MAX_LINES:
        summary.append(f"and {len(orders) - _MAX_LINES} more hosts")
    untouched = [name for name in run.named if name not in orders]
    summary += [f"{name} is left as it is: it needs nothing of {run.mode}" for name in untouched[:8]]
    if tickets and not is_check:
        summary.append(f"Tickets: {folder / 'tickets'}")
    if is_check and (due := [name for name, order in orders.items() if needs_bundle(order)]):
        summary.append(f"A real run would first save a support bundle of {listed(due)}")
    summary += [f"Support bundle of {name}: {path}" for name, path in bundles.items()][:8]
    report: RepairReport = {
        "schema": SCHEMA,
        "mode": run.mode,
        "check": is_check,
        "verdict": "fail" if (needing_a_person(run) and not is_check) or run.breaker else "pass",
        "hosts": {name: {"state": order.state, "reason": order.why} for name, order in orders.items()},
        "tickets": tickets,
        "bundles": bundles,
        "breaker": run.breaker,
        "summary": [*map(printable, summary), f"Report: {folder / 'repair.json'}"],
    }
    if not is_check:
        for name in (*tickets, *run.in_state(RELEASED)):
            _write_ticket(folder, name, tickets.get(name))
    write_on_controller(folder / "repair.json", json_text(report))
    return report
