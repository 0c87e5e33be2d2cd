"""The plan and the outcome of a roll, in a few lines and as rollout-report.json."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import TypedDict

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import excerpt
from ...module_utils._rollout.journal import DEFERRED, DONE, FAILED, RUNNING, PlannedHost
from .._fleet.files import write_on_controller
from .._fleet.text import counted, listed, printable
from .plan import RollPlan
from .roll import Roll, TurnOutcome, label_of
from .survey import AT_TARGET, DUE, HELD, NO_TARGET, UNREACHABLE

SCHEMA = 1
NOT_REACHED = "not-reached"
_MAX_WAVES, _MAX_LINES = 40, 20
_MAY_MOVE = "Idle hosts go first, so jobs may change the canaries, the hosts of each wave and the order of the waves"


class HostReport(TypedDict):
    generation: str | None
    domain: str | None
    wave: int | None
    state: str
    reason: str | None
    rollback: str | None
    work: list[str]
    before: dict[str, str | None] | None
    after: dict[str, str | None] | None


class RollReport(TypedDict):
    schema: int
    verdict: str
    reason: str | None
    digest: str
    started: str
    written: str
    counts: dict[str, int]
    hosts: dict[str, HostReport]


def _lines(texts: Mapping[str, str]) -> list[str]:
    hosts = defaultdict(list)
    for name, text in texts.items():
        hosts[text].append(name)
    lines = [f"{listed(names, 5)}: {text}" for text, names in hosts.items()]
    return [*lines[:_MAX_LINES], f"and {len(lines) - _MAX_LINES} more"] if len(lines) > _MAX_LINES else lines


def _left_out(record: PlannedHost) -> str:
    reason = excerpt(record["reason"] or "", 300).removeprefix(f"{UNREACHABLE}: ")
    kind = "a host without NPUs" if record["generation"] == "none" else record["generation"]
    why = {AT_TARGET: "at its target", NO_TARGET: f"left alone, as {kind} has no target"}.get(record["status"])
    if not why:
        return f"{record['status']}: {reason}"
    return f"{why}, but counts as down: {reason}" if reason else why


def _wave_lines(plan: RollPlan) -> Iterator[str]:
    waves = plan["waves"]
    for number, wave in enumerate(waves[:_MAX_WAVES], 1):
        work = dict.fromkeys(part for name in wave["hosts"] for part in plan["hosts"][name]["work"])
        hosts = f"{counted(len(wave['hosts']), 'host')} ({listed(wave['hosts'], 3)})"
        yield f"{label_of(wave, number, len(waves))}: {hosts}: {', '.join(work) or 'only its last steps'}"
    if len(waves) > _MAX_WAVES:
        yield f"and {len(waves) - _MAX_WAVES} more waves"


def plan_summary(plan: RollPlan, path: Path) -> list[str]:
    records = plan["hosts"]
    due = sum(record["status"] == DUE for record in records.values())
    lines = [
        f"Plan: {due} of {counted(len(records), 'host')} in {counted(len(plan['waves']), 'wave')};"
        f" at most {plan['max_unavailable']} unavailable, of which {len(plan['down'])} down already;"
        f" {plan['max_failed']} may fail",
        *(f"{name}: {', '.join(versions) or 'configuration alone'}" for name, versions in plan["targets"].items()),
        *_wave_lines(plan),
        *([_MAY_MOVE] if due > 1 else ()),
        *_lines(plan["busy"]),
        *_lines({name: _left_out(record) for name, record in records.items() if record["status"] != DUE}),
        *plan["notes"][:_MAX_LINES],
        f"Digest: {plan['digest']}",
        f"Full plan: {path}",
    ]
    return list(map(printable, lines))


def _host(record: PlannedHost, outcome: TurnOutcome) -> HostReport:
    untouched = NOT_REACHED if record["status"] == DUE else record["status"]
    return {
        "generation": record["generation"],
        "domain": record["domain"],
        "wave": outcome.get("wave"),
        "state": outcome.get("state", untouched),
        "reason": outcome.get("reason", record["reason"]),
        "rollback": outcome.get("rollback"),
        "work": record["work"],
        "before": outcome.get("before", record["versions"]),
        "after": outcome.get("after") if outcome else record["versions"],
    }


def write_report(roll: Roll, is_over: bool) -> tuple[RollReport, Path]:
    """Writes rollout-report.json. It is also called around each wave, so that a run which is cut short leaves one."""
    hosts = {name: _host(record, roll.outcomes.get(name, {})) for name, record in roll.plan["hosts"].items()}
    counts = Counter(host["state"] for host in hosts.values())
    is_complete = set(counts) <= {DONE, AT_TARGET, NO_TARGET}
    ending = "stopped" if roll.stopped else "complete" if is_complete else "incomplete"
    canaries = [f"the canary of {generation} failed" for generation in dict.fromkeys(roll.stopped_generations)]
    report: RollReport = {
        "schema": SCHEMA,
        "verdict": ending if is_over else RUNNING,
        "reason": roll.stopped or "; ".join(canaries) or None,
        "digest": roll.plan["digest"],
        "started": roll.lock["started"],
        "written": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "counts": dict(counts),
        "hosts": hosts,
    }
    path = Path(roll.settings["npufleet_report_dir"], "rollout-report.json").absolute()
    write_on_controller(path, json_text(report))
    return report, path


def _story(host: HostReport) -> str:
    before, after = host["before"] or {}, host["after"] or {}
    moves = [f"{kind} {before[kind]} -> {after[kind]}" for kind in after if before.get(kind) != after[kind]]
    if host["state"] == DONE:
        return f"done: {', '.join(moves) or 'configuration'}"
    parts = [excerpt(host["reason"] or "", 400).removeprefix(f"{host['state']}: "), *moves, host["rollback"]]
    return ": ".join(filter(None, (host["state"], "; ".join(filter(None, parts)))))


def blame(report: RollReport, states: Collection[str] = (FAILED, HELD, UNREACHABLE)) -> dict[str, str]:
    """Returns the hosts in these states, each with its message. One that was only deferred has not failed."""
    headline = _headline(report)
    sick = {name: host for name, host in report["hosts"].items() if host["state"] in states}
    return {name: printable(f"{headline}. {name}: {_story(host)}") for name, host in sick.items()}


def _headline(report: RollReport) -> str:
    counts = ", ".join(f"{number} {state}" for state, number in report["counts"].items())
    reason = f"; {report['reason']}" if report["reason"] else ""
    return f"Roll {report['verdict'].upper()}: {counts}{reason}"


def report_summary(report: RollReport, path: Path) -> list[str]:
    states = (FAILED, DEFERRED, HELD, UNREACHABLE, NOT_REACHED, DONE)
    told = {name: _story(host) for state in states for name, host in report["hosts"].items() if host["state"] == state}
    advice = ["Run the same command again to roll the deferred hosts"] if DEFERRED in report["counts"] else []
    return list(map(printable, [_headline(report), *_lines(told), *advice, f"Each host, before and after: {path}"]))
