"""diagnosis.html. It has no script, and each text passes through `tag`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from string import Template

from .._diagnosis.document import UNKNOWN, Diagnosis, Party
from .._fleet.folding import folded
from .._fleet.text import counted, printable
from .markup import page_part, tag

# The word and the colour of each role. A culprit also writes lines that a victim writes.
_ROLES = {"cause": ("cause", "fail"), "victim": ("effect", "warn"), "note": ("note", "waived")}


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


def _party_name(party: Party) -> str:
    chip = None if party["device"] is None else f"chip {party['device']}"
    part = " ".join(filter(None, (party["host"] or "an unknown host", chip, party["hca"])))
    return part if party["rank"] is None else f"rank {party['rank']}, {part}"


def by_cause(gaps: Iterable[tuple[str, str]], limit: int | None = None) -> list[str]:
    """Returns each cause once, with its hosts."""
    hosts = defaultdict(list)
    for host, why in gaps:
        hosts[why].append(host)
    return [printable(f"{folded(names, limit)}: {why}".removeprefix(": ")) for why, names in hosts.items()]


def _section(title: str, parts: Iterable[str], classes: str = "card") -> str:
    body = "".join(parts)
    return body and f'<section>{tag("h2", title)}<div class="{classes}">{body}</div></section>'


def _party(party: Party, tone: str) -> str:
    evidence = "".join(tag("li", line) for line in party["evidence"])
    title = tag("h3", f"{_party_name(party)}: {party['why']}")
    return f'<div class="card cause {tone}">{title}<ul>{evidence}</ul></div>'


def _chain(report: DiagnosisReport) -> Iterator[str]:
    """Draws boxes and arrows, down to the ranks that wait for nobody."""
    for link in report["chain"]:
        yield tag("b", link["who"], "card cause warn")
        yield tag("small", f"waited: {link['where']}".removesuffix(": "), "arrow")
    for link in report["chain"][-1:]:
        yield tag("b", link["waits_for"], f"card end {'fail' if report['culprits'] else 'unknown'}")


def _timeline(report: DiagnosisReport) -> Iterator[str]:
    for moment in report["timeline"]:
        word, tone = _ROLES[moment["role"]]
        yield f'<div class="row {tone}">'
        yield tag("time", moment["time"].replace("T", " ")) + tag("span", word, "badge")
        yield f'<div class="wide">{tag("b", moment["who"])} {tag("span", moment["what"])}'
        yield f"{tag('small', moment['place'])}</div></div>"


def page_text(report: DiagnosisReport) -> str:
    gaps = by_cause((gap["host"], gap["why"]) for gap in report["not_read"])
    sections = (
        _section("Culprit", (_party(party, "fail") for party in report["culprits"]), ""),
        _section("Suspects", (_party(party, "unknown") for party in report["suspects"]), ""),
        _section("What to do", (tag("p", line) for line in (report["next"], *report["incidents"]) if line)),
        _section("Who waited for whom", _chain(report), "chain"),
        _section("Timeline", _timeline(report), "card rows"),
        _section("Not read", (tag("p", line) for line in gaps)),
        _section("Notes", (tag("p", line) for line in report["notes"])),
    )
    lines = (headline(report), f"Made at {report['created'].replace('T', ' ')}")
    return Template(page_part("diagnosis.html")).substitute(
        style=page_part("page.css"),
        tone="unknown" if report["class"] == UNKNOWN else "fail",
        verdict=tag("h1", report["summary"]) + "".join(tag("p", line) for line in lines),
        sections="\n".join(sections),
    )
