"""A diagnosis as its files and as the lines on the console."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal, excerpt
from .._diagnosis.document import Diagnosis
from .._fleet.files import write_on_controller
from .._fleet.text import listed, printable
from .diagnosis_page import DiagnosisReport, by_cause, headline, page_text, party_name

_FILES = _DOCUMENT, _PAGE = "diagnosis.json", "diagnosis.html"
# The console adds a tenth, about the run.
_MAX_LINES = 9


def report_of(found: Diagnosis, job: str | None, now: float, incidents: list[str], notes: list[str]) -> DiagnosisReport:
    created = datetime.fromtimestamp(int(now), timezone.utc).isoformat()
    return {**found, "notes": [*notes, *found["notes"]], "job": job, "created": created, "incidents": incidents}


def remove(folder: str) -> None:
    for path in (Path(folder, name).absolute() for name in _FILES):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise Refusal(f"cannot remove {path} on the controller: {error.strerror}") from error


def write(folder: str, report: DiagnosisReport) -> Path:
    """Returns the page."""
    page = Path(folder, _PAGE).absolute()
    write_on_controller(page.with_name(_DOCUMENT), json_text(report))
    write_on_controller(page, page_text(report))
    return page


def summary(report: DiagnosisReport, notes: Sequence[str], last: str) -> list[str]:
    """The notes and the evidence get the room that the other lines leave."""
    parties = report["culprits"] or report["suspects"]
    gaps = by_cause(((gap["host"], excerpt(gap["why"], 100)) for gap in report["not_read"]), 4)
    head = [headline(report), report["summary"]]
    tail = [
        *([f"Not read: {listed(gaps, 2, '; ')}"] if gaps else ()),
        *([f"Next: {report['next']}"] if report["next"] else ()),
        *report["incidents"],
        last,
    ]
    details = list(notes)
    if report["suspects"]:
        details.append(f"Suspects: {listed(map(party_name, report['suspects']), 4, '; ')}")
    details += (f"    {line}" for party in parties[:1] for line in party["evidence"][:3])
    return list(map(printable, [*head, *details[: _MAX_LINES - len(head) - len(tail)], *tail]))
