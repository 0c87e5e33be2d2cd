"""A report in a few lines, however large the fleet is."""

from __future__ import annotations

from collections import Counter

from ...module_utils._host.errors import Facts, excerpt
from .._fleet.text import counted, listed
from .._rules.engine import FAIL, UNKNOWN, WARN
from .document import PASS

_MAX_FINDINGS = 15


def headline(report: Facts) -> str:
    counts = Counter(report["hosts"].values())
    parts = [f"{counts[verdict]} {verdict}" for verdict in (PASS, FAIL, UNKNOWN) if counts[verdict]]
    warnings = sum(finding["severity"] == WARN for finding in report["findings"])
    return "".join(
        (
            f"Gate {report['verdict'].upper()}: {counted(len(report['hosts']), 'host')}",
            f" ({', '.join(parts)})" if parts else "",
            f", {counted(warnings, 'warning')}" if warnings else "",
            f", within --limit {excerpt(report['limit'], 60)}" if report["limit"] else "",
        )
    )


def summary(report: Facts, path: str) -> list[str]:
    lines = [headline(report)]
    for finding in report["findings"][:_MAX_FINDINGS]:
        where = f" on {listed(finding['hosts'], 5)}" if finding["hosts"] else ""
        lines.append(f"{finding['severity'].upper()} {finding['rule']}{where}: {finding['message']}")
        for name, evidence in list(finding["evidence"].items())[:1]:
            lines.append(
                f"    {name}: {excerpt(evidence[0], 300)}{f' (and {len(evidence) - 1} more)' * (len(evidence) > 1)}"
            )
        if finding["severity"] != WARN:
            lines.append(f"    fix: {finding['fix']}")
    hidden = report["findings"][_MAX_FINDINGS:]
    if hidden:
        lines.append(
            f"{counted(len(hidden), 'more finding')}: {listed(dict.fromkeys(item['rule'] for item in hidden), 8)}"
        )
    left_out = f", with {counted(len(report['left_out']), 'check')} left out and why" if report["left_out"] else ""
    return [*lines, f"Full report{left_out}: {path}"]
