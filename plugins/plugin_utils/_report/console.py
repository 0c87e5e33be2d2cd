"""A report in a few lines, however large the fleet is."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from ...module_utils._host.errors import excerpt
from .._fleet.folding import folded
from .._fleet.text import counted, listed
from .._rules.citations import SAYS
from .._rules.engine import FAIL, UNKNOWN, WAIVED, WARN
from .._rules.judgement import Finding
from . import incidents, news
from .changes import BaselineChange
from .document import PASS, Report

_MAX_FINDINGS, _MAX_RUN_LINES, _MAX_CHANGES, _MAX_RANGES = 10, 5, 6, 8


def counts(report: Report) -> dict[str, int]:
    """Counts the hosts by verdict, and the findings that do not block."""
    hosts, findings = Counter(report["hosts"].values()), Counter(item["severity"] for item in report["findings"])
    return {**{key: hosts[key] for key in (PASS, FAIL, UNKNOWN)}, "warnings": findings[WARN], WAIVED: findings[WAIVED]}


def headline(report: Report) -> str:
    number = counts(report)
    parts = [f"{number[verdict]} {verdict}" for verdict in (PASS, FAIL, UNKNOWN) if number[verdict]]
    warnings = number["warnings"]
    return "".join(
        (
            f"Gate {report['verdict'].upper()}: {counted(len(report['hosts']), 'host')}",
            f" ({', '.join(parts)})" if parts else "",
            f", {counted(warnings, 'warning')}" if warnings else "",
            f", {number[WAIVED]} waived" if number[WAIVED] else "",
            f", up to {report['tolerated']} tolerated" if report["tolerated"] else "",
            f", within --limit {excerpt(report['limit'], 60)}" if report["limit"] else "",
        )
    )


def explained(report: Report) -> list[str]:
    return [*report["explanations"], *(f"{code} means that {text}" for code, text in report["meanings"].items())]


def notes(report: Report) -> list[str]:
    return [*news.notes(report["ages"]), *incidents.notes(report["incidents"], report["narrowed"], report["hosts"])]


def _evidence(finding: Finding) -> list[str]:
    """Returns one line of evidence for a finding on hosts, and more for one about the run's own variables."""
    shown = 1 if finding["hosts"] else _MAX_RUN_LINES
    lines = []
    for name, evidence in islice(finding["evidence"].items(), shown):
        # What the host's own log says is often the cause.
        own = [*evidence[:shown], *[line for line in evidence[shown:] if SAYS in line][:1]]
        lines += [f"    {name}: {excerpt(line, 300)}" for line in own]
        lines[-1] += f" (and {len(evidence) - len(own)} more)" if len(evidence) > len(own) else ""
    return lines


def _changes(changes: Sequence[BaselineChange], since: str) -> list[str]:
    """Returns one line for each kind of change, with the kinds that most hosts have first."""
    kinds: dict[str, list[BaselineChange]] = defaultdict(list)
    for change in changes:
        kind = f"host {change['after']}" if change["what"] == "host" else re.sub(r"\b[0-9]+\b", "", change["what"])
        kinds[kind].append(change)
    lines = []
    for own in sorted(kinds.values(), key=lambda own: -len({change["host"] for change in own})):
        first, others = own[0], len({(change["what"], change["before"], change["after"]) for change in own}) - 1
        story = f"{first['what']} was {excerpt(first['before'], 60)}, and is {excerpt(first['after'], 60)}"
        story = f"{story} on {first['host']} (and {others} more of this kind)" if others else story
        lines.append(f"    {folded((change['host'] for change in own), _MAX_RANGES)}: {story}")
    if len(lines) > _MAX_CHANGES:
        lines[_MAX_CHANGES:] = [f"    and {counted(len(lines) - _MAX_CHANGES, 'other kind')}"]
    return [f"{counted(len(changes), 'change')} since {since}", *lines]


def _since_last_pass(report: Report) -> list[str]:
    """Shows the changes of the blocked hosts, which may be the cause, or else those of the others."""
    changes = report["since_last_pass"]
    if blocked := [change for change in changes if report["hosts"][change["host"]] != PASS]:
        return _changes(blocked, "the blocked hosts last passed")
    return _changes(changes, "the hosts last passed") if changes else []


def _next(report: Report) -> list[str]:
    """Advises converge where it can fix a blocking finding. The console completes the command."""
    blocking = [finding for finding in report["findings"] if finding["severity"] in (FAIL, UNKNOWN)]
    has_drift = any(finding["remedy"] == "converge" for finding in blocking)
    has_tried = any(finding["rule"] == "converge-failed" for finding in blocking)
    return ["Next: npufleet.ascend.converge --check --diff"] if has_drift and not has_tried else []


def summary(report: Report, path: str) -> list[str]:
    lines = [headline(report), *explained(report)]
    for finding in report["findings"][:_MAX_FINDINGS]:
        where = f" on {folded(finding['hosts'], _MAX_RANGES)}" if finding["hosts"] else ""
        lines.append(f"{finding['severity'].upper()} {finding['rule']}{where}: {finding['message']}")
        lines += _evidence(finding)
        if finding["severity"] in (FAIL, UNKNOWN):
            lines.append(f"    fix: {finding['fix']}")
    hidden = report["findings"][_MAX_FINDINGS:]
    if hidden:
        lines.append(
            f"{counted(len(hidden), 'more finding')}: {listed(dict.fromkeys(item['rule'] for item in hidden), 8)}"
        )
    left_out = f", with {counted(len(report['left_out']), 'check')} left out and why" if report["left_out"] else ""
    lines += [] if report["changes"] is None else _changes(report["changes"], "the baseline")
    lines += _since_last_pass(report)
    return [*lines, *notes(report), f"Full report{left_out}: {path}, and gate.html beside it", *_next(report)]
