"""Writes the fleet's record for a period, from the history alone."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from .._fleet.files import write_on_controller
from .._fleet.play import Play
from .._fleet.settings import Folders
from .._fleet.text import listed
from .._fleet.variables import FleetReportVariables
from .._fleet_report.document import report_of
from .._fleet_report.page import page_text
from .._fleet_report.period import period_of
from .._fleet_report.texts import sheet_text, summary
from .._history import folder as history
from .._history import record
from .._incidents import ledger
from .._report import tower
from .gate import ReportPlace, artifact
from .step import Result, fleet_step

_ONLY_RECORDS = "This history has no verdicts yet, so all time is unknown. The record begins with the next gate"


class FleetReportSettings(FleetReportVariables, Folders, ReportPlace):
    pass


def _recorded_hosts(folder: Path) -> list[str]:
    """The records of the gates name hosts, but do not say whether these passed."""
    names = []
    for __, path in history.records(folder):
        with suppress(OSError, Refusal), record.opened(path) as one:
            names += one.index["hosts"]
    return names


def _entries(folder: Path) -> tuple[dict[str, ledger.LedgerEntry], list[str]]:
    try:
        entries: dict[str, ledger.LedgerEntry] = ledger.FILE.read(folder) or {}
    except Refusal as error:
        raise Refusal(f"{error}. The fleet's past is in that file, so restore it from a backup") from None
    if any("spells" in entry for entry in entries.values()):
        return entries, []
    if names := [*entries, *_recorded_hosts(folder)]:
        return {name: {**entries.get(name, {}), "spells": []} for name in names}, [_ONLY_RECORDS]
    raise Refusal(f"{folder} holds no history. Run the gate first, or give its gate_history or npufleet_report_dir")


def _settings(play: Play) -> FleetReportSettings:
    known = list(FleetReportVariables.__annotations__)
    if wrong := [name for name in play.extra_variables if name.startswith("fleet_report_") and name not in known]:
        raise Refusal(f"{wrong[0]} is not one of our variables. The report takes {listed(known)}")
    if "_raw_params" in play.extra_variables:
        raise Refusal("""-e has cut a value at a space. Quote it twice, as in -e "fleet_report_since='7 days'\"""")
    return play.read_early(FleetReportSettings, ("gate", "fleet_report"))


@fleet_step
def write(play: Play) -> Result:
    # Rounded up, so that a gate of this very second is in the period.
    settings, now = _settings(play), int(time.time()) + 1
    period, (entries, notes) = period_of(settings, now), _entries(ledger.folder_of(settings))
    if play.inventory and play.outside:
        entries = {name: entries[name] for name in play.hosts if name in entries}
        notes.append(f"This report leaves out {len(play.outside)} of the inventory's {len(play.inventory)} hosts")
    report = report_of(entries, period, now, notes)
    page = Path(settings["npufleet_report_dir"], "fleet-report.html").absolute()
    for suffix, text in {".json": json_text(report), ".csv": sheet_text(report), ".html": page_text(report)}.items():
        write_on_controller(page.with_suffix(suffix), text)
    url = tower.url_of(settings["gate_report_url"], page.name)
    lines = [*summary(report), tower.way_to(page, url, play.variables)]
    shared = {
        "since": report["since"],
        "until": report["until"],
        "fleet": report["fleet"],
        "summary": lines,
        "url": url,
    }
    return {"summary": lines, **artifact(npufleet_fleet_report=shared)}
