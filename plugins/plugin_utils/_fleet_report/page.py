"""fleet-report.html. It has no script, and each text passes through `tag`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from .._fleet.text import listed
from .._incidents.spells import DOWN, PLANNED, UNOBSERVED
from .._report.markup import page_part, tag
from .document import NOT_KNOWN, FleetReport
from .tally import FENCED, SMALL, STATES, Figures
from .texts import minute, overview, percent

_MAX_ROWS, _MAX_DATES = 25, 6


class _Bar(NamedTuple):
    """A number that is also drawn, against the greatest of its column."""

    value: float | None
    is_small: bool = False


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:,.{int(isinstance(value, float))}f}"


def _cell(value: object, column: Iterable[object]) -> str:
    if isinstance(value, _Bar):
        most = max(it.value or 0 for it in column if isinstance(it, _Bar)) or 1
        box = f'<rect width="{(value.value or 0) / most:.1%}" height="100%" opacity="{0.35 if value.is_small else 1}"/>'
        words = tag("span", _number(value.value)) + tag("small", " small sample" * value.is_small)
        return f'<td class="drawn fail"><svg aria-hidden="true">{box}</svg>{words}</td>'
    if isinstance(value, (int, float)) or value is None:
        return tag("td", _number(value), "number")
    return tag("td", listed(value, 4) if isinstance(value, list) else value)


def _table(title: str, heads: Sequence[str], rows: Sequence[Sequence[object]], hint: str = "") -> str:
    shown = rows[:_MAX_ROWS]
    lines = ["".join(tag("th", head) for head in heads), *("".join(map(_cell, row, zip(*shown))) for row in shown)]
    body = f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>" if rows else tag("p", "None is known.")
    more = f" These are the first {_MAX_ROWS} of {len(rows):,}. fleet-report.csv has all." * (len(rows) > _MAX_ROWS)
    return f'<section>{tag("h2", title)}{tag("p", hint + more, "hint")}<div class="card">{body}</div></section>'


def _plot(title: str, names: Sequence[str], series: Mapping[str, Sequence[float]]) -> str:
    """Draws stacked columns. The key of a series is its words and its colour."""
    most, bars = max(map(sum, zip(*series.values()))), []
    for number, name in enumerate(names):
        top = 100.0
        for key, values in series.items():
            top -= (height := 100 * values[number] / (most or 1))
            place = f'x="{number + 0.1}" y="{top:.2f}" width="0.8" height="{height:.2f}"'
            words = tag("title", f"{name}: {_number(values[number])} {key}")
            bars += [f'<rect class="{key}" {place}>{words}</rect>'] if height else []
    # Each date stands at the start of its column.
    step = -(-len(names) // _MAX_DATES)
    dates = "".join(
        f'<text x="{(number + 0.1) / len(names):.2%}" y="1em">{escape(names[number])}</text>'
        for number in range(0, len(names) - step + 1, step)
    )
    legend = "".join(tag("b", f" ■ {key}", f"badge {key}") for key in series if len(series) > 1)
    return (
        f'<div class="card">{tag("h3", title)}<div class="bar hint">{tag("span", f"The top is {_number(most)}")}'
        f'<span>{legend}</span></div><svg class="plot" viewBox="0 0 {len(names)} 100" preserveAspectRatio="none">'
        f'{"".join(bars)}</svg><svg class="dates">{dates}</svg></div>'
    )


def _timeline(steps: Sequence[Figures]) -> str:
    names = [it["name"] for it in steps]
    spent = {state: [it["host_hours"][state] for it in steps] for state in STATES}
    plots = (
        _plot("Host-hours out of service", names, {state: spent[state] for state in (*DOWN, PLANNED)}),
        _plot("Failures", names, {"failures": [it["failures"] for it in steps]}),
        _plot("Host-hours that no gate observed", names, {UNOBSERVED: spent[UNOBSERVED]}),
    )
    return f"<section>{tag('h2', 'Over time')}{''.join(plots)}</section>"


def _rates(kind: str, groups: Sequence[Figures]) -> str:
    heads = (kind.capitalize(), "Hosts", "Host-days in service", "Failures", "For each 1,000 host-days", "Availability")
    rows = [
        (
            *(it["name"], it["hosts"], it["host_days_in_service"], it["failures"]),
            *(_Bar(it["failures_per_1000_host_days"], it["is_small_sample"]), percent(it["availability"])),
        )
        for it in groups
    ]
    is_unset = kind == "rack" and [it["name"] for it in groups] == [NOT_KNOWN]
    return _table(f"Failures by {kind}", heads, rows, "npufleet_rack gives a host its rack." * is_unset)


def page_text(report: FleetReport) -> str:
    fleet, (title, *lines) = report["fleet"], overview(report)
    causes, hosts = (
        [(it["name"], _Bar(it["lost_chip_hours"]), it["lost_host_hours"], it["failures"]) for it in rows]
        for rows in (
            report["causes"],
            [it for it in report["hosts"] if it["failures"] or it["lost_chip_hours"] or it["lost_host_hours"]],
        )
    )
    cost = ("Chip-hours lost", "Host-hours lost", "Failures")
    sections = (
        _table(
            "Where the time went",
            ("State", "Host-hours", "Chip-hours"),
            [(it.replace("_", " "), fleet["host_hours"].get(it), fleet["chip_hours"][it]) for it in (*STATES, FENCED)],
            f"Without planned work, the availability is {percent(fleet['availability_without_planned'])}.",
        ),
        _timeline(report["timeline"]),
        _table("Causes, in order of cost", ("Cause", *cost), causes, "Causes at the same time share its hours."),
        _table(
            "Still down at the end",
            ("Host", "Since", "Hours", "Causes"),
            [(it["host"], minute(it["since"]), it["hours"], it["rules"]) for it in report["open_outages"]],
            "These are not in the time to repair.",
        ),
        _table(
            "Repeat offenders",
            ("Serial", "Where", "Faults in the period", "With earlier ones", "Rules"),
            [
                (it["serials"], it["places"], it["faults_in_period"], it["faults"], it["rules"])
                for it in report["repeat_offenders"]
            ],
        ),
        _table(
            "Parts that are getting worse",
            ("Host", "Part", "Serial", "Last warning", "Evidence"),
            [
                (it["host"], it["part"], it["serials"], minute(it["until"] or ""), it["evidence"])
                for it in report["worsening"]
            ],
        ),
        *(_rates(kind, groups) for kind, groups in report["groups"].items()),
        _table("Hosts, in order of cost", ("Host", *cost), hosts),
        tag("p", f"A sample of fewer than {SMALL} is small. Made at {minute(report['created'])}.", "hint"),
    )
    return Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8")).substitute(
        style=page_part("page.css"),
        overview=tag("h1", title) + "".join(tag("p", line) for line in lines),
        sections="\n".join(sections),
    )
