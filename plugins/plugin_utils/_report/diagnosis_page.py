"""diagnosis.html. It has no script, and each text passes through `_tag`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from string import Template

from .._diagnosis.document import Diagnosis, Party
from .._fleet.folding import folded
from .._fleet.text import counted, printable

_PARTS = Path(__file__).with_name("page_parts")
_TONES = {"cause": "fail", "victim": "warn"}


class DiagnosisReport(Diagnosis):
    """diagnosis.json."""

    job: str | None
    # The time of the run, in ISO 8601 and UTC.
    created: str
    incidents: list[str]


def headline(report: DiagnosisReport) -> str:
    attempt, words = report["attempt"], [f"job {report['job']}"] if report["job"] else []
    if attempt:
        words.append(f"{counted(attempt['ranks'], 'rank')} on {counted(len(attempt['hosts']), 'host')}")
        if attempt["start"] and attempt["end"]:
            words.append(f"logs from {attempt['start']} to {attempt['end']}".replace("T", " "))
        words += ["still running"] if attempt["is_running"] else []
    return f"Diagnosis {report['class'].upper()}: {', '.join(words) or 'no failed job'}"


def party_name(party: Party) -> str:
    chip = None if party["device"] is None else f"chip {party['device']}"
    part = " ".join(filter(None, (party["host"] or "an unknown host", chip, party["hca"])))
    return part if party["rank"] is None else f"rank {party['rank']}, {part}"


def by_cause(gaps: Iterable[tuple[str, str]], limit: int | None = None) -> list[str]:
    """Returns each cause once, with its hosts."""
    hosts = defaultdict(list)
    for host, why in gaps:
        hosts[why].append(host)
    return [printable(f"{folded(names, limit)}: {why}".removeprefix(": ")) for why, names in hosts.items()]


def _tag(name: str, text: str, classes: str = "") -> str:
    return f'<{name} class="{classes}">{escape(printable(text))}</{name}>'


def _section(title: str, parts: Iterable[str], classes: str = "card") -> str:
    body = "".join(parts)
    return body and f'<section>{_tag("h2", title)}<div class="{classes}">{body}</div></section>'


def _party(party: Party, tone: str) -> str:
    evidence = "".join(_tag("li", line) for line in party["evidence"])
    title = _tag("h3", f"{party_name(party)}: {party['why']}")
    return f'<div class="card cause {tone}">{title}<ul>{evidence}</ul></div>'


def _chain(report: DiagnosisReport, tone: str) -> Iterator[str]:
    """Draws boxes and arrows from top to bottom. A step that continues the one before it shares its box."""
    waiting, last = {link["who"] for link in report["chain"]}, None
    for link in report["chain"]:
        if link["who"] != last:
            yield _tag("b", link["who"], "card cause warn first")
        last = link["waits_for"]
        yield _tag("small", f"{counted(link['ranks'], 'rank')} waited: {link['where']}".rstrip(": "), "arrow")
        yield _tag("b", last, "card cause warn" if last in waiting else f"card cause end {tone}")


def _timeline(report: DiagnosisReport) -> Iterator[str]:
    for moment in report["timeline"]:
        yield f'<div class="row {_TONES.get(moment["role"], "waived")}">'
        yield _tag("time", moment["time"].replace("T", " ")) + _tag("span", moment["role"], "badge")
        yield f'<div class="wide">{_tag("b", moment["who"])} {_tag("span", moment["what"])}'
        yield f"{_tag('small', moment['place'])}</div></div>"


def page_text(report: DiagnosisReport) -> str:
    tone = "fail" if report["culprits"] else "unknown"
    gaps = by_cause((gap["host"], gap["why"]) for gap in report["not_read"])
    sections = (
        _section("Culprit", (_party(party, "fail") for party in report["culprits"]), ""),
        _section("Suspects", (_party(party, "unknown") for party in report["suspects"]), ""),
        _section("What to do", (_tag("p", line) for line in (report["next"], *report["incidents"]) if line)),
        _section("Who waited for whom", _chain(report, tone), "chain"),
        _section("Timeline", _timeline(report), "card rows"),
        _section("Not read", (_tag("p", line) for line in gaps)),
        _section("Notes", (_tag("p", line) for line in report["notes"])),
    )
    lines = (headline(report), f"Made at {report['created'].replace('T', ' ')}")
    return Template((_PARTS / "diagnosis.html").read_text(encoding="utf-8")).substitute(
        style=(_PARTS / "page.css").read_text(encoding="utf-8"),
        tone=tone,
        verdict=_tag("h1", report["summary"]) + "".join(_tag("p", line) for line in lines),
        sections="\n".join(sections),
    )
